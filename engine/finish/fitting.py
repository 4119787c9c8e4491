"""A mesh together with each point's nearest spot on it, which is followed through every edit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry import Floats, Indices, Mask, blend, dot, take
from ..prepare.neighbours import point_tree
from ..surface import Surface
from ..target import Target
from .bare import BareSpots, bare_spots
from .spots import nearest_spots

TOLERANCE, LEAST_TOLERANCE = 3.5, 0.02  # The first is times the median distance.
NOISE_COST = 3.0  # Any vertex explains about one variance of noise, so it must do better.
LEAST_COST = 1.5e-4
BARE_WEIGHT = 3.0  # Few spots are probed, and only their excess counts.
RIVAL, RIVAL_REACH = 0.3, 0.4
COMPANY = 0.5
AGREEMENT = 0.5


@dataclass(frozen=True)
class Fitting:
    surface: Surface
    target: Target
    face: Indices  # For each point
    weights: Floats  # The spot's place on that face
    heights: Floats  # Distances, negative behind the face

    @cached_property
    def distance(self) -> Floats:
        return np.abs(self.heights)

    def spots(self, point: Indices) -> Floats:
        return blend(take(self.surface.corners, self.face[point]), take(self.weights, point))

    @cached_property
    def tolerance(self) -> float:
        sample = np.sort(self.distance[:1024])
        return max(LEAST_TOLERANCE, TOLERANCE * float(sample[len(sample) // 2]))

    @cached_property
    def agreement(self) -> Floats:
        """The cosine between each point's normal and its face's."""
        target = self.target
        return dot(target.facing, take(self.surface.face_normals, self.face)) / target.normal_weight

    @cached_property
    def pulls(self) -> Mask:
        """False for strays, and for points of another layer than the one that the face lies on."""
        pulls = ~self._is_stray
        return pulls if self.target.cloud.normals is None else pulls & (self.agreement > 0)

    @cached_property
    def _is_stray(self) -> Mask:
        """Whether a far point has a nearer rival for its spot, or no company."""
        target, distance, is_stray = self.target, self.distance, np.zeros(len(self.face), bool)
        if len(off := np.flatnonzero(distance > 2 * self.tolerance)):
            gap, rival = target.cloud.tree.query(self.spots(off), distance_upper_bound=RIVAL_REACH)
            is_nearer = distance.take(rival, mode="clip") < RIVAL * distance[off]
            is_stray[off] = np.isfinite(gap) & is_nearer
        if len(far := off[~is_stray[off] & (distance[off] > 3 * self.tolerance)]):
            company = point_tree(take(target.points, off))
            gap = company.query(take(target.points, far), [3], distance_upper_bound=COMPANY)[0]
            is_stray[far] = np.isinf(gap[:, 0])
        return is_stray

    @cached_property
    def counts(self) -> Indices:
        """Of each face's points."""
        return np.bincount(self.face, minlength=len(self.surface.faces))

    @cached_property
    def bare(self) -> BareSpots:
        return bare_spots(self.surface, self.target, self.counts)

    @cached_property
    def misfit(self) -> float:
        """The mean distance from the points to the mesh, plus that from the mesh to the points."""
        reach = BARE_WEIGHT * self.bare.points @ self.bare.excess
        return float(self.distance.sum() + reach + 1e-9) / len(self.face)

    @property
    def vertex_cost(self) -> float:
        """The loss that a vertex must save to be worth keeping."""
        cloud = self.target.cloud
        # Interpolated points repeat the noise of the measured ones.
        return max(LEAST_COST, NOISE_COST * cloud.noise**2) / float(cloud.is_measured.mean())

    def loss(self, distance: Floats) -> Floats:
        """Squared within the tolerance and linear beyond, so that far points cannot dominate."""
        return 2 * self.tolerance * (np.sqrt(self.tolerance**2 + distance**2) - self.tolerance)

    def trust(self, distance: Floats) -> Floats:
        """The weight that makes least squares minimise the loss."""
        return 1 / np.sqrt(1 + (distance / self.tolerance) ** 2)

    def edited(self, surface: Surface, new_face: Indices | None = None) -> "Fitting":
        """`new_face` gives each old face one nearby, if they were renumbered.

        After a small edit, only the points on and beside the changed faces are followed.
        """
        points, facing = self.target.points, self.target.facing
        new_face = np.arange(len(self.surface.faces)) if new_face is None else new_face
        face = new_face[self.face]
        is_changed = (take(surface.corners, new_face) != self.surface.corners).any(axis=(1, 2))
        is_changed |= take(is_changed, self.surface.neighbours).any(axis=1)
        if 2 * self.counts[is_changed].sum() > len(face):
            return Fitting(surface, self.target, *nearest_spots(surface, points, facing, face))
        point = np.flatnonzero(is_changed[self.face])
        weights, heights = self.weights.copy("F"), self.heights.copy()
        face[point], weights[point], heights[point] = nearest_spots(
            surface, take(points, point), take(facing, point), face[point]
        )
        return Fitting(surface, self.target, face, weights, heights)

    def recut(self, faces: Indices) -> "Fitting":
        """With other faces on the same vertices. Strays stay strays."""
        recut = self.edited(replace(self.surface, faces=faces))
        if "_is_stray" in vars(self):
            vars(recut)["_is_stray"] = self._is_stray
        return recut


def match(surface: Surface, target: Target, rng: np.random.Generator) -> Fitting:
    """Searches the whole mesh for every point."""
    count = len(target.points)
    return _searched(surface, target, np.zeros(count, np.int64), np.ones(count, bool), rng)


def rematch(fitting: Fitting, rng: np.random.Generator) -> Fitting:
    """Searches again for the points that may have been followed to the wrong place."""
    surface, target = fitting.surface, fitting.target
    is_doubtful = (fitting.distance > fitting.tolerance) | (fitting.agreement < AGREEMENT)
    return _searched(surface, target, fitting.face.copy(), is_doubtful, rng)


def _searched(
    surface: Surface, target: Target, face: Indices, is_lost: Mask, rng: np.random.Generator
) -> Fitting:
    """Normals keep points from matching the far side of a thin wall."""
    owner, spots = surface.scatter(len(target.points), rng)
    tree = point_tree(np.hstack([spots, target.normal_weight * take(surface.face_normals, owner)]))
    point = target.cloud.tree.indices  # In this order, each search is much like the last.
    point = point[is_lost[point]]
    wanted = np.hstack([take(target.points, point), take(target.facing, point)])
    face[point] = owner[tree.query(wanted, eps=0.5, workers=-1)[1]]
    return Fitting(surface, target, *nearest_spots(surface, target.points, target.facing, face))
