"""A creature's trunk, neck and head: one tube of eight sides, along a spine in the plane x = 0."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from ...geometry import Floats
from .cage import Cage
from .quads import box_quads

ACROSS = np.array([-1.02, -0.43, 0.43, 1.02])
DEEP = np.array([0.43, 1.02, 1.02, 0.43])


class Section(NamedTuple):
    step: float  # From the section before
    pitch: float  # 0 heads along +y with the belly down, and π/2 heads up.
    width: float
    depth: float


class Side(Enum):
    """The strips of faces along the +x half of the body, by their place in its lattice."""

    BACK = (1.5, 0.0)
    UPPER = (2.5, 0.0)
    FLANK = (3.0, 0.5)
    LOWER = (2.5, 1.0)
    BELLY = (1.5, 1.0)
    END = (1.5, 0.5)
    BESIDE_END = (2.5, 0.5)


class Body(Cage):
    def __init__(self, sections: Sequence[Section]) -> None:
        step, pitch, width, depth = np.array(sections).T
        # Sections that fan out round a bend need room not to cross on its inside.
        step = np.maximum(step, np.abs(np.diff(pitch, prepend=pitch[0])) * depth)
        heading = (pitch + np.roll(pitch, 1)) / 2
        spine = np.cumsum(step[:, None] * _in_plane(heading), axis=0)
        lattice, quads = box_quads(3, 1, len(step) - 1)
        x, y, ring = lattice.T
        to_belly = _in_plane(pitch - np.pi / 2) * depth[:, None]
        vertices = spine[ring] + to_belly[ring] * (DEEP[x] * (2 * y - 1))[:, None]
        vertices[:, 0] = ACROSS[x] * width[ring]
        super().__init__(vertices, quads)
        self.places = lattice[quads].mean(axis=1)

    def face(self, side: Side, section: int) -> int:
        """The face that starts at a section, or that closes the body there."""
        along = section + (0 if side in (Side.END, Side.BESIDE_END) else 0.5)
        return int(np.abs(self.places - [*side.value, along]).sum(axis=1).argmin())


def _in_plane(pitch: Floats) -> Floats:
    return np.column_stack([0 * pitch, np.cos(pitch), np.sin(pitch)])
