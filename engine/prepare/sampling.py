"""Draws a set number of points from a cloud or from a mesh's surface."""

from collections.abc import Callable

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Floats, Indices, face_cross, length, points_on_faces, unit, vertices_of
from ..limits import MIN_POINTS
from ..shape import Shape

FACE_CHUNK = 500_000  # Bounds the memory that a dense mesh's areas take.

Warn = Callable[[str], None]


def draw_points(
    shape: Shape, count: int, rng: np.random.Generator, warn: Warn
) -> tuple[Floats, Floats | None]:
    """Up to `count` distinct, finite points in random order, with any normals they have."""
    if shape.faces is not None:
        on_face = vertices_of(shape.faces, len(shape.points))
        loose = len(on_face) - np.count_nonzero(on_face)
        if loose < max(MIN_POINTS, len(on_face) / 2):
            if loose >= MIN_POINTS:
                warn(f"{loose:,} points that belong to no face were left out.")
            return _draw_from_surface(shape.points, shape.faces, count, rng)
        warn("Most points belong to no face, so the faces were ignored.")
    return _draw_from_cloud(shape, count, rng, warn)


def _draw_from_surface(
    vertices: Floats, faces: Indices, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    vertices = vertices.astype(np.float64, copy=False)
    chunks = np.split(faces, range(FACE_CHUNK, len(faces), FACE_CHUNK))
    with np.errstate(invalid="ignore"):
        area = np.concatenate([length(face_cross(vertices, chunk)) for chunk in chunks])
    if not np.isfinite(area).all():
        raise MeshFlowError("The mesh has vertices whose coordinates are not finite numbers.")
    if not area.any():
        raise MeshFlowError("The mesh's faces have no area.")
    drawn = faces[rng.choice(len(faces), count, p=area / area.sum())]
    points = points_on_faces(vertices, drawn, rng.dirichlet(np.ones(3), count))
    return points, unit(face_cross(vertices, drawn))


def _draw_from_cloud(
    shape: Shape, count: int, rng: np.random.Generator, warn: Warn
) -> tuple[Floats, Floats | None]:
    finite = np.flatnonzero(np.isfinite(shape.points).all(axis=1))
    if skipped := len(shape.points) - len(finite):
        warn(f"{skipped:,} of the points had no finite position and were left out.")

    # Look for duplicates in a sample, and in more of a huge cloud only if it is full of them.
    size = count
    while True:
        rows = rng.choice(finite, min(size, len(finite)), replace=False)
        distinct = np.sort(np.unique(shape.points[rows], axis=0, return_index=True)[1])
        if len(distinct) >= count or size >= len(finite):
            break
        size *= 4
    if len(distinct) < MIN_POINTS:
        raise MeshFlowError(
            f"Too few points: {MIN_POINTS} distinct ones are needed, and this has {len(distinct)}."
        )
    rows = rows[distinct[:count]]
    normals = None if shape.normals is None else shape.normals[rows].astype(np.float64)
    return shape.points[rows].astype(np.float64), normals
