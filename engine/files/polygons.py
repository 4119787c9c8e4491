"""Cuts a file's polygons into triangles."""

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Floats, Indices, dot, face_cross, length, sum_rows


def triangulate(points: Floats, sizes: Indices, corners: Indices) -> Indices:
    """`corners` lists every polygon's vertices in turn, and `sizes` how many each has."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    if len(corners) and (corners.min() < 0 or corners.max() >= len(points)):
        raise MeshFlowError("a face uses a vertex that does not exist")
    starts, cuts = np.cumsum(sizes) - sizes, np.maximum(sizes - 2, 0)
    polygon, first_cut = np.repeat(np.arange(len(sizes)), cuts), np.cumsum(cuts) - cuts
    second = starts[polygon] + np.arange(len(polygon)) - first_cut[polygon] + 1
    faces = corners[np.column_stack([starts[polygon], second, second + 1])]

    # A fan spills outside a concave polygon, and then some of its triangles face backwards.
    cross = face_cross(points, faces)
    normals = sum_rows(cross, polygon, len(sizes))
    for index in np.unique(polygon[dot(cross, normals[polygon]) < 0]):
        loop = corners[starts[index] : starts[index] + sizes[index]]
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
