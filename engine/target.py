"""The cloud, as the thing that a mesh is judged against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .geometry import Floats, Mask
from .prepare.cloud import Cloud

REACH = 0.45  # An evenly sampled surface has a point this near to nearly every spot.


@dataclass(frozen=True)
class Target:
    cloud: Cloud
    normals: Floats  # The cloud's own, or predicted.
    wants_solid: bool = False  # Whether even real openings are to be closed

    @cached_property
    def points(self) -> Floats:
        """Column-major, as are `facing` and all else that has a row for each point."""
        return np.asfortranarray(self.cloud.points, np.float64)

    @property
    def density(self) -> float:
        """Points on a unit of area."""
        return len(self.points) / self.cloud.cells

    @property
    def normal_weight(self) -> float:
        """The length that a unit of difference in normals counts as. Predicted ones are coarse."""
        return 0.2 if self.cloud.normals is None else 0.4

    @cached_property
    def facing(self) -> Floats:
        """The normals, as lengths."""
        return np.asfortranarray(self.normal_weight * self.normals, np.float64)

    def supports(self, spots: Floats, facing: Floats | None = None) -> Mask:
        """Which spots have a point close by, and one that faces their way if that is given."""
        reach = REACH + self.cloud.noise
        distance, near = self.cloud.tree.query(spots, 6, distance_upper_bound=reach)
        found = np.isfinite(distance)
        if facing is not None:
            found &= np.einsum("nck,nk->nc", self.normals.take(near, 0, mode="clip"), facing) > 0
        return found.any(axis=1)
