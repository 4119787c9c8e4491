"""Measures how well a finished mesh accounts for its cloud."""

from dataclasses import dataclass

import numpy as np

from ..prepare.cloud import Cloud
from ..prepare.neighbours import nearest
from ..spatial.closest import closest_on_mesh
from ..spatial.winding import winding_numbers
from ..target import REACH
from .fitting import Fitting
from .prune import PLAIN, may_have_leftovers

NEAR = 0.02  # As a share of the source's size
FAR = 3  # Times as far
GOOD_COVERAGE = 0.97
LOST_POINTS = 8  # Fewer may be strays.
PROBES, INSIDE_PROBES = 4096, 64
TEAR_COST = 0.1
CROSSING_COST = 0.02
EXACT = 0.002


@dataclass(frozen=True)
class Quality:
    """Surfaces that the mesh hides inside itself do not count against it."""

    error: float  # The mean distance from the points
    coverage: float  # The share of points that are near
    has_lost_part: bool
    bare: float  # The mean distance by which the faces reach past the points
    tears: float  # The length of borders that the points continue beyond, for each unit of area
    crossing: float  # The share of faces that pass through another
    noise: float
    may_have_leftovers: bool
    clutter: float  # The error that a plain mesh's vertices could explain away by chance

    @property
    def is_exact(self) -> bool:
        return self.error < self.noise + EXACT and not self.crossing

    @property
    def is_whole(self) -> bool:
        return self.coverage >= GOOD_COVERAGE and not self.has_lost_part

    @property
    def flaw(self) -> float:
        """One figure by which to rank meshes of the same cloud."""
        faults = TEAR_COST * self.tears + CROSSING_COST * self.crossing
        return self.error + self.bare + self.clutter + faults

    def warnings(self) -> list[str]:
        advice = "Try more vertices or another seed."
        if self.coverage < GOOD_COVERAGE:
            return [f"The mesh covers only {self.coverage:.0%} of the source. {advice}"]
        return [f"A small part of the source is missing. {advice}"] * self.has_lost_part


def near_distance(cloud: Cloud) -> float:
    """Within this of a point, a mesh covers it."""
    # Objects that stand far apart are no larger for it.
    size = min(float(np.ptp(np.asfortranarray(cloud.points), axis=0).max()), 2 * cloud.cells**0.5)
    return max(NEAR * size, 3 * cloud.noise)


def assess(
    fitting: Fitting, tears: float, rng: np.random.Generator, unmirrored: Fitting | None = None
) -> Quality:
    """Points that only mirroring has buried still count."""
    surface, target = fitting.surface, fitting.target
    near = near_distance(target.cloud)
    distance = fitting.distance.copy()
    missed = np.flatnonzero(distance > near)
    # Following a point from face to face can end short of its nearest one.
    distance[missed[:PROBES]] = closest_on_mesh(
        target.points[missed[:PROBES]], surface.vertices, surface.faces
    )[0]
    counts = target.cloud.is_measured.copy()
    solid = unmirrored or fitting
    if len(missed := missed[np.minimum(distance, solid.distance)[missed] > near]):
        probes = solid.target.points[missed[:INSIDE_PROBES]]
        probe = nearest(probes, 1, of=solid.target.points[missed])[1][:, 0]
        inside = winding_numbers(probes, solid.surface.vertices, solid.surface.faces)
        counts[missed] &= (inside < 0.75)[probe]
    far = counts & (distance > FAR * near)
    face, spots = surface.scatter(PROBES // 4, rng)
    excess = (target.cloud.tree.query(spots)[0] - REACH).clip(min=0)
    return Quality(
        error=float(distance[counts].mean()),
        coverage=float((distance[counts] <= near).mean()),
        has_lost_part=bool(far.sum() >= LOST_POINTS),
        bare=float(excess @ surface.spot_areas(face) / target.cloud.cells),
        tears=tears,
        crossing=surface.crossing_share,
        noise=target.cloud.noise,
        may_have_leftovers=may_have_leftovers(fitting),
        clutter=min(len(surface.vertices), PLAIN) * (8 * target.cloud.noise + 0.2) / counts.sum(),
    )
