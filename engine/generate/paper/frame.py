"""The model's frame: its own up axis, with the shape centred in the unit ball."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...errors import MeshFlowError
from ...geometry import Floats, length

Z_UP_TO_Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # Takes (x, y, z) to (x, z, -y).


@dataclass(frozen=True)
class Frame:
    centre: Floats
    radius: float
    turn: Floats  # Multiplies rows, from the right.

    @classmethod
    def around(cls, points: Floats, source_up: str, model_up: str) -> Self:
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = float(length(points - centre).max())
        if not 0 < radius < np.inf:
            raise MeshFlowError("The shape has no finite size.")
        turn = Z_UP_TO_Y_UP if model_up == "y" else Z_UP_TO_Y_UP.T
        return cls(centre, radius, np.eye(3) if source_up == model_up else turn)

    def to_model(self, points: Floats) -> Floats:
        return (points - self.centre) @ self.turn / self.radius

    def from_model(self, points: Floats) -> Floats:
        return points @ self.turn.T * self.radius + self.centre
