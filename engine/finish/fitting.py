"""A mesh together with each point's nearest spot on it, which is followed through every edit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry import Floats, Indices, Mask, cross, dot, length, points_on_faces
from ..groups import least_of_each, members
from ..prepare.neighbours import point_tree
from ..spatial.triangles import nearest_on_faces
from ..surface import Surface
from ..target import Target
from .bare import BareSpots, bare_spots

WALK_STEPS = 6
TOLERANCE, LEAST_TOLERANCE = 3.5, 0.02  # The first is times the median distance.
NOISE_COST = 3.0  # Any vertex explains about one variance of noise, so it must do better.
LEAST_COST = 1.5e-4
BARE_WEIGHT = 3.0  # Few spots are probed, and only their excess counts.
RIVAL, RIVAL_REACH = 0.3, 0.4
COMPANY = 0.5


@dataclass(frozen=True)
class Fitting:
    surface: Surface
    target: Target
    face: Indices  # For each point
    weights: Floats  # The spot's place on that face
    distance: Floats

    @cached_property
    def offsets(self) -> Floats:
        corners = self.surface.faces.take(self.face, axis=0)
        return self.target.points - points_on_faces(self.surface.vertices, corners, self.weights)

    @cached_property
    def heights(self) -> Floats:
        """Distances, negative behind the face."""
        facing = self.surface.face_normals.take(self.face, axis=0)
        return np.copysign(self.distance, dot(self.offsets, facing))

    @cached_property
    def tolerance(self) -> float:
        return max(LEAST_TOLERANCE, TOLERANCE * float(np.median(self.distance[:1024])))

    @cached_property
    def pulls(self) -> Mask:
        """False for strays, and for points of another layer than the one that the face lies on."""
        points, pulls = self.target.points, np.ones(len(self.face), bool)
        off = np.flatnonzero(self.distance > 2 * self.tolerance)
        spots = points[off] - self.offsets[off]
        gap, rival = self.target.tree.query(spots, distance_upper_bound=RIVAL_REACH)
        is_nearer = self.distance.take(rival, mode="clip") < RIVAL * self.distance[off]
        pulls[off] = ~(np.isfinite(gap) & is_nearer)
        if len(far := off[pulls[off] & (self.distance[off] > 3 * self.tolerance)]):
            pulls[far] = point_tree(points[off]).query(points[far], [3])[0][:, 0] < COMPANY
        if self.target.cloud.normals is not None:
            pulls &= dot(self.target.normals, self.surface.face_normals.take(self.face, 0)) > 0
        return pulls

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
        """`new_face` gives each old face one nearby, if they were renumbered."""
        return _follow(surface, self.target, self.face if new_face is None else new_face[self.face])


def match(surface: Surface, target: Target, rng: np.random.Generator) -> Fitting:
    """Searches the whole mesh. Normals keep points from matching the far side of a thin wall."""
    face, spots = surface.scatter(len(target.points), rng)
    tree = point_tree(np.hstack([spots, target.normal_weight * surface.face_normals[face]]))
    wanted = np.hstack([target.points, target.normal_weight * target.normals])
    return _follow(surface, target, face[tree.query(wanted, eps=0.5, workers=-1)[1]])


def _follow(surface: Surface, target: Target, face: Indices) -> Fitting:
    """Walks each point from its face to neighbouring ones while that brings it nearer."""
    weights, distance, margin = _project(surface, target.points, face)
    face, moving = face.copy(), np.flatnonzero(~(margin > distance))
    # Most only need the face across their nearest side. The rest try all round a corner.
    across = surface.neighbours[face[moving], (weights[moving].argmin(axis=1) + 1) % 3]
    options = np.column_stack([face[moving], across]).ravel()
    place: Indices = np.repeat(np.arange(len(moving)), 2)
    for step in range(WALK_STEPS):
        if not len(moving):
            break
        point = moving[place]
        squared, spots = nearest_on_faces(
            target.points.take(point, axis=0), surface.vertices, surface.faces.take(options, axis=0)
        )
        facing = dot(surface.face_normals.take(options, axis=0), target.normals.take(point, axis=0))
        best = least_of_each(squared + (target.normal_weight * facing.clip(max=0)) ** 2, place)
        gain = distance[moving] ** 2 - squared[best] if step else np.inf
        face[moving], weights[moving] = options[best], spots[best]
        distance[moving] = np.sqrt(squared[best])
        moving = moving[(np.abs(gain) > 1e-9) & (weights[moving].min(axis=1) < 1e-9)]
        corner = surface.faces[face[moving], weights[moving].argmax(axis=1)]
        place, options = members(surface.faces.ravel(), len(surface.vertices), corner)
        options = options // 3
    return Fitting(surface, target, face, weights, distance)


def _project(surface: Surface, points: Floats, face: Indices) -> tuple[Floats, Floats, Floats]:
    """Onto each face's plane: the weights, the distance, and how far inside the sides it lands."""
    corners = surface.vertices[surface.faces]
    normals, opposite = surface.face_normals[:, None], corners[:, [2, 0, 1]] - corners[:, [1, 2, 0]]
    sides = length(opposite) + 1e-30
    axes = np.concatenate([cross(normals, opposite) / sides[..., None], normals], axis=1)
    starts = dot(axes, corners[:, [1, 2, 0, 0]])
    local = np.einsum("nck,nk->nc", axes.take(face, axis=0), points) - starts.take(face, axis=0)
    weights = local[:, :3] * (sides / (2 * surface.areas[:, None] + 1e-30)).take(face, axis=0)
    margin = np.minimum(np.minimum(local[:, 0], local[:, 1]), local[:, 2])
    return weights, np.abs(local[:, 3]), margin
