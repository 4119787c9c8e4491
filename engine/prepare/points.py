"""Points that may have normals, and stay paired with them."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Floats, Indices, Mask


@dataclass(frozen=True)
class Points:
    positions: Floats
    normals: Floats | None

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Points":
        return Points(self.positions[rows], None if self.normals is None else self.normals[rows])

    def __add__(self, other: "Points") -> "Points":
        positions = np.vstack([self.positions, other.positions])
        if self.normals is None or other.normals is None:
            return Points(positions, None)
        return Points(positions, np.vstack([self.normals, other.normals]))
