"""Finds a source's centre plane, and fits one side of the mesh so that it can be reflected."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Floats, Indices, dot, points_on_faces, vertices_of
from ..limits import MIN_POINTS, MIRROR_AXES
from ..progress import Progress
from ..shape import Shape
from ..spatial.closest import closest_on_mesh
from ..surface import Surface
from ..target import REACH, Target
from .fitting import Fitting, match
from .halves import FLAT, REFLECTION, doubled, halved, reflected
from .quality import near_distance
from .refine import refine
from .seam import HalfTarget, spent
from .simplify import TooFewVerticesError, simplify

PROBES = 2048
NOISE_REACH = 3  # Times the noise: how far it can move a bounding box's centre
SYMMETRIC = 0.95  # The share of points whose image is on the surface too
ALIKE = 1.1  # The side below the plane is used only if its error is smaller by this factor.


@dataclass(frozen=True)
class Mirror:
    axis: int
    centre: float  # In the source's units
    side: int = 1  # The one that is kept: 1 or -1

    @classmethod
    def of(cls, shape: Shape, fitting: Fitting, name: str) -> Self:
        """Keeps the side whose reflection is more like the whole source."""
        axis = MIRROR_AXES.index(name.upper())
        plane = cls(axis, _box_centre(shape, fitting.target, axis))
        plane = replace(plane, centre=plane.centre + plane._noise_shift(fitting))
        other = replace(plane, side=-1)
        return other if ALIKE * other._error(fitting) < plane._error(fitting) else plane

    def half(
        self,
        fitting: Fitting,
        budget: int | None,
        keeps_rows: bool,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Fitting:
        """The kept side, turned to x ≥ 0, with few enough vertices for the whole to fit."""
        while True:
            whole = self._turned(fitting.surface, fitting.target)
            if not len((half := halved(whole)).faces):
                half = halved(reflected(whole))
            target = self._half_target(fitting.target, half.areas.sum() / whole.areas.sum())
            most = spent(half, target) if budget is None else budget / 2
            try:
                return refine(half, target, most, rng, progress, keeps_rows)
            except TooFewVerticesError:
                # Handles and parts that cross the plane can only be given up before the cut.
                if (count := len(whole.vertices)) <= 4:
                    raise
                fitting = simplify(fitting, max(4, 2 * count // 3), fitting.vertex_cost, rng)[0]

    def whole(
        self, half: Surface, pairs: Indices, target: Target, rng: np.random.Generator
    ) -> tuple[Fitting, Indices]:
        """The half and its image, against all the points, in a frame centred on the plane."""
        surface, pairs = doubled(half, pairs)
        faces = surface.faces[:, :: self.side]
        surface = Surface(surface.vertices @ self._turn, surface.normals @ self._turn, faces)
        return match(surface, self._centred(target), rng), pairs

    def warnings(self, fitting: Fitting) -> list[str]:
        """`fitting` is the mesh before it was mirrored, so a low budget is not taken for this."""
        surface = self._turned(fitting.surface, fitting.target)
        points = self._placed(fitting.target.points[:PROBES], fitting.target)
        own, image = (
            closest_on_mesh(probes, surface.vertices, surface.faces)[0]
            for probes in (points, points * REFLECTION)
        )
        is_matched = image < own + np.quantile(own, 0.95) + near_distance(fitting.target.cloud)
        if is_matched.mean() >= SYMMETRIC:
            return []
        name = MIRROR_AXES[self.axis]
        return [
            f"The source is not symmetric in {name}: {1 - is_matched.mean():.0%} of it has no "
            f"mirror image. Both sides follow its {'+' if self.side > 0 else '-'}{name} side."
        ]

    @property
    def _turn(self) -> Floats:
        return np.roll(np.eye(3), self.axis, axis=1) * [[self.side], [1], [1]]

    def _centred(self, target: Target) -> Target:
        origin = target.cloud.origin.copy()
        origin[self.axis] = self.centre
        points = target.points - target.cloud.from_source(origin)
        return replace(target, cloud=replace(target.cloud, points=points, origin=origin))

    def _placed(self, positions: Floats, target: Target) -> Floats:
        shift = target.cloud.from_source(np.full(3, self.centre)) * np.eye(3)[self.axis]
        return (positions - shift) @ self._turn.T

    def _turned(self, surface: Surface, target: Target) -> Surface:
        vertices, normals = self._placed(surface.vertices, target), surface.normals @ self._turn.T
        return Surface(vertices, normals, surface.faces[:, :: self.side])

    def _half_target(self, target: Target, share: float) -> HalfTarget:
        cloud, points = target.cloud, self._placed(target.points, target)
        # Rounding and noise put some points of a sheet that lies in the plane just behind it.
        kept = points[:, 0] >= (-FLAT if share > 0.99 else 0)
        if np.count_nonzero(kept) < MIN_POINTS // 4:
            raise MeshFlowError("One side of the source has too few points to be mirrored.")
        normals = target.normals[kept] @ self._turn.T
        half = replace(
            cloud,
            points=points[kept],
            normals=None if cloud.normals is None else normals,
            is_measured=cloud.is_measured[kept],
            cells=max(1, round(cloud.cells * max(share, kept.mean()))),
        )
        return HalfTarget(half, normals, target.wants_solid)

    def _error(self, fitting: Fitting) -> float:
        """The mean distance from all the points to this side and its image."""
        half = halved(self._turned(fitting.surface, fitting.target))
        if not len(half.faces):
            return np.inf
        points = self._placed(fitting.target.points[:PROBES], fitting.target)
        points[:, 0] = np.abs(points[:, 0])
        return float(closest_on_mesh(points, half.vertices, half.faces)[0].mean())

    def _noise_shift(self, fitting: Fitting) -> float:
        """A noisy box rests on two points. Within its doubt, all points choose the best plane."""
        surface, cloud = self._turned(fitting.surface, fitting.target), fitting.target.cloud
        images = self._placed(cloud.points[:PROBES], fitting.target) * REFLECTION
        shift, doubt = 0.0, NOISE_REACH * cloud.noise
        for _ in range(3 if doubt else 0):
            moved = images + np.array([2 * shift, 0, 0])
            distance, face, weights = closest_on_mesh(moved, surface.vertices, surface.faces)
            spots = points_on_faces(surface.vertices, surface.faces[face], weights)
            facing = surface.face_normals[face]
            pull = fitting.trust(distance) ** 3 * facing[:, 0]
            step = pull @ dot(spots - moved, facing) / (pull @ facing[:, 0] + 1)
            shift = float(np.clip(shift + step / 2, -doubt, doubt))
        return shift * cloud.spacing


def _box_centre(shape: Shape, target: Target, axis: int) -> float:
    """Of all the source's points that the cloud vouches for, since it is only a sample of them."""
    cloud, points = target.cloud, shape.points
    is_mesh = shape.faces is not None and not cloud.noise
    if is_mesh and shape.faces is not None:
        points = points[vertices_of(shape.faces, len(points))]
    seen = cloud.to_source(cloud.points[cloud.is_measured])[:, axis]
    low, high = seen.min(), seen.max()
    beyond = points[((points[:, axis] < low) | (points[:, axis] > high))].astype(np.float64)
    beyond = beyond[np.isfinite(beyond).all(axis=1)]
    # A sample can stop well short of a mesh's sharp tip.
    reach = (8 if is_mesh else 1) * REACH
    gap = target.cloud.tree.query(cloud.from_source(beyond), distance_upper_bound=reach)[0]
    ends = beyond[np.isfinite(gap), axis]
    return float(ends.min(initial=low) + ends.max(initial=high)) / 2
