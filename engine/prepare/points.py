"""Points that may have normals, and stay paired with them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..geometry import Floats, Indices, Mask
from .neighbours import point_tree


@dataclass(frozen=True)
class Points:
    positions: Floats
    normals: Floats | None

    @cached_property
    def tree(self) -> KDTree:
        return point_tree(self.positions)

    def first(self, count: int) -> "Points":
        """Itself, with any tree that it has built, if it has no more."""
        return self if len(self) <= count else self[:count]

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Points":
        return Points(self.positions[rows], None if self.normals is None else self.normals[rows])

    def __add__(self, other: "Points") -> "Points":
        positions = np.vstack([self.positions, other.positions])
        if self.normals is None or other.normals is None:
            return Points(positions, None)
        return Points(positions, np.vstack([self.normals, other.normals]))
