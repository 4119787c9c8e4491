"""The cloud, as the thing that a mesh is judged against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from .geometry import Floats, Mask
from .prepare.cloud import Cloud
from .prepare.neighbours import point_tree

REACH = 0.45  # An evenly sampled surface has a point this near to nearly every spot.


@dataclass(frozen=True)
class Target:
    cloud: Cloud
    normals: Floats  # The cloud's own, or predicted.
    wants_solid: bool = False  # Whether even real openings are to be closed

    @property
    def points(self) -> Floats:
        return self.cloud.points

    @property
    def density(self) -> float:
        """Points on a unit of area."""
        return len(self.points) / self.cloud.cells

    @property
    def normal_weight(self) -> float:
        """The length that a unit of difference in normals counts as. Predicted ones are coarse."""
        return 0.2 if self.cloud.normals is None else 0.4

    @cached_property
    def tree(self) -> KDTree:
        return point_tree(self.points)

    def supports(self, spots: Floats, facing: Floats | None = None) -> Mask:
        """Which spots have a point close by, and one that faces their way if that is given."""
        distance, near = self.tree.query(spots, 6, distance_upper_bound=REACH + self.cloud.noise)
        found = np.isfinite(distance)
        if facing is not None:
            found &= np.einsum("nck,nk->nc", self.normals.take(near, 0, mode="clip"), facing) > 0
        return found.any(axis=1)
