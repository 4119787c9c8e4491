"""Where points lie over given faces. It pays where each face is asked about many points."""

from typing import NamedTuple

import numpy as np

from ..geometry import Floats, Indices, cross, dot, length, take, unit

CHUNK = 4096  # Points whose planes stay in the cache
NEXT = np.array([1, 2, 0])
LEAST_CROSS = 1e-12  # A face with less area has no plane,
NOWHERE = 1e6  # and every point counts as this far outside it.


class Places(NamedTuple):
    """Of points, each against one face."""

    squared: Floats  # The distance to the face
    height: Floats  # Over its plane
    margin: Floats  # How far inside its nearest side, or outside if negative
    side: Indices  # That side's half-edge
    share: Floats  # The nearest spot along that side, from 0 to 1


class Planes:
    """For each of (f, 3, 3) triangles: its own plane, and an upright one through each side."""

    def __init__(self, corners: Floats) -> None:
        sides = corners[:, NEXT] - corners
        lengths = length(sides) + 1e-30
        along, crosses = sides / lengths[..., None], cross(sides[:, 0], sides[:, 1])
        self.normals, size = unit(crosses), length(crosses)
        inward = cross(self.normals[:, None], along)

        # A plane is a unit normal, and the origin's height along it.
        self._planes = planes = np.empty((len(corners), 4, 4), order="F")
        planes[:, :3, :3], planes[:, :3, 3] = inward, -dot(inward, corners)
        planes[:, 3, :3], planes[:, 3, 3] = self.normals, -dot(self.normals, corners[:, 0])
        planes[size < LEAST_CROSS, :3] = [0, 0, 0, -NOWHERE]
        rulers = np.concatenate([along.T, [-dot(along, corners).T, lengths.T]])
        self._rulers = rulers.swapaxes(1, 2).reshape(5, -1).T  # One for each half-edge
        self._per_margin = lengths[:, NEXT] / (size[:, None] + 1e-30)

    def project(self, points: Floats, face: Indices) -> tuple[Floats, Floats]:
        """The (n, 3) margins inside the sides, and the heights."""
        local = np.empty((len(face), 4), order="F")
        for start in range(0, len(face), CHUNK):
            rows = slice(start, start + CHUNK)
            planes = take(self._planes, face[rows])
            np.einsum("nck,nk->nc", planes[..., :3], points[rows], out=local[rows])
            local[rows] += planes[..., 3]
        return local[:, :3], local[:, 3]

    def weights(self, margins: Floats, face: Indices) -> Floats:
        """Barycentric. The margin from each side weighs the corner opposite."""
        return margins[:, NEXT] * take(self._per_margin, face)

    def locate(self, points: Floats, face: Indices) -> Places:
        margins, height = self.project(points, face)
        # From outside a triangle, the nearest spot is on the side that the point is furthest past.
        margin = margins.min(axis=1)
        is_past_first = margins[:, 0] > margin
        side = 3 * face + is_past_first + (is_past_first & (margins[:, 1] > margin))
        ruler = take(self._rulers, side)
        along = dot(ruler[:, :3], points) + ruler[:, 3]
        within = np.minimum(np.maximum(along, 0), ruler[:, 4])
        squared = height**2 + np.minimum(margin, 0) ** 2 + (along - within) ** 2
        return Places(squared, height, margin, side, within / ruler[:, 4])
