"""Cuts a file's polygons into triangles."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import MeshFlowError
from ..geometry import Floats, Indices, dot, face_cross, length, sum_rows
from ..limits import check_size
from .pile import BLOCK, Pile

MAX_CONCAVE_CORNERS = 4_000  # The time to clip ears grows with the square of this.


def as_indices(values: NDArray[Any]) -> Indices:
    """32 bits are enough. Values past that are clipped, and so stay out of range."""
    if values.dtype.kind == "f" and (values != np.floor(values)).any():
        raise ValueError("an index is not a whole number")
    return np.clip(values.astype(np.float64), -(2**30), 2**30).astype(np.int32)


def runs(starts: Indices, sizes: Indices) -> Indices:
    """The ranges with these starts and sizes, end to end."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def triangulate(points: Floats, sizes: Indices, corners: Indices) -> Indices:
    """`corners` lists every polygon's vertices in turn, and `sizes` how many each has."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    return corners[corner_places(points, sizes, corners)]


def for_triangles(values: NDArray[Any], sizes: Indices) -> NDArray[Any]:
    """Each polygon's value, for each of its triangles."""
    return np.repeat(values, np.maximum(sizes - 2, 0), axis=0)


def corner_places(points: Floats, sizes: Indices, corners: Indices) -> Indices:
    """The triangles as (f, 3) places in `corners`, and so in any list of the corners' UVs."""
    if (sizes == 3).all():
        return np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
    if len(corners) and (corners.min() < 0 or corners.max() >= len(points)):
        raise MeshFlowError("a face uses a vertex that does not exist")
    check_size(0, int(np.maximum(sizes - 2, 0).sum(dtype=np.int64)))
    faces, done = Pile(), 0
    for at in range(0, len(sizes), BLOCK):
        some = sizes[at : at + BLOCK].astype(np.int64)
        spots = points.take(corners[done : done + some.sum()], axis=0)
        faces.add((_cut(spots, some) + done).astype(np.int32))
        done += some.sum()
    return faces.array()


def _cut(points: Floats, sizes: Indices) -> Indices:
    """`points` has every polygon's corners in turn."""
    starts, cuts = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
    polygon, first_cut = np.repeat(np.arange(len(sizes)), cuts), np.cumsum(cuts) - cuts
    second = runs(starts + 1, cuts)
    faces = np.column_stack([starts[polygon], second, second + 1])

    # A fan spills outside a concave polygon, and then some of its triangles face backwards.
    cross = face_cross(points, faces).astype(np.float64)
    normals = sum_rows(cross, polygon, len(sizes))
    concave = np.unique(polygon[dot(cross, normals[polygon]) < 0])
    quads = concave[sizes[concave] == 4]  # These are common, and just need the other diagonal.
    other_diagonal = starts[quads, None, None] + [[1, 2, 3], [1, 3, 0]]
    faces[first_cut[quads, None] + [0, 1]] = other_diagonal
    if (corner_count := sizes[concave].max(initial=0)) > MAX_CONCAVE_CORNERS:
        raise MeshFlowError(
            f"a concave face has {corner_count:,} corners, and the limit is "
            f"{MAX_CONCAVE_CORNERS:,}. Export it as triangles"
        )
    for index in concave[sizes[concave] > 4]:
        loop = starts[index] + np.arange(sizes[index])
        faces[first_cut[index] :][: cuts[index]] = _clip_ears(points, loop, normals[index])
    return faces


def _clip_ears(points: Floats, loop: Indices, normal: Floats) -> list[Indices]:
    triangles, stuck = [], 0
    while len(loop) >= 3:
        ear = points[loop[:3]]
        inward = np.cross(normal, np.roll(ear, -1, axis=0) - ear)
        others = points[loop[3:]][:, None] - ear
        is_inside = (dot(others, inward) >= 0).all(axis=1) & (length(others) > 0).all(axis=1)
        is_ear = dot(ear[2] - ear[0], inward[0]) > 0 and not is_inside.any()
        if is_ear or stuck > len(loop):  # A polygon that crosses itself may have no ear.
            triangles.append(loop[:3])
            loop, stuck = np.delete(loop, 1), 0 if is_ear else stuck
        else:
            stuck += 1
        loop = np.roll(loop, -1)
    return triangles
