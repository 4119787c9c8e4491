"""Draws a set number of points from a cloud or from a mesh's surface."""

from collections.abc import Callable

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Floats, Indices, dot, draw_on_faces, face_areas, face_normals, vertices_of
from ..limits import MIN_POINTS
from ..shape import Shape
from .points import Points

FACE_CHUNK = 500_000  # Bounds the memory that a dense mesh's areas take.
FAINT = 0.15  # Splats below this share of the typical solid one's opacity are haze, not surface.

Warn = Callable[[str], None]


def draw_points(
    shape: Shape, count: int, spare: int, rng: np.random.Generator, warn: Warn
) -> tuple[Points, bool]:
    """Distinct, finite points in random order, and whether they lie exactly on faces.

    Faces give `count` points, and a cloud up to `spare` times as many.
    """
    if shape.faces is not None:
        on_face = vertices_of(shape.faces, len(shape.points))
        loose = len(on_face) - np.count_nonzero(on_face)
        if loose < max(MIN_POINTS, len(on_face) / 2):
            if loose >= MIN_POINTS:
                warn(f"{loose:,} points that belong to no face were left out.")
            return _draw_from_surface(shape.points, shape.faces, count, rng), True
        warn("Most points belong to no face, so the faces were ignored.")
    return _draw_from_cloud(shape, spare * count, rng, warn), False


def _draw_from_surface(
    vertices: Floats, faces: Indices, count: int, rng: np.random.Generator
) -> Points:
    vertices = vertices.astype(np.float64, copy=False)
    chunks = np.split(faces, range(FACE_CHUNK, len(faces), FACE_CHUNK))
    with np.errstate(invalid="ignore"):
        area = np.concatenate([face_areas(vertices, chunk) for chunk in chunks])
    if not np.isfinite(area).all():
        raise MeshFlowError("The mesh has vertices whose coordinates are not finite numbers.")
    if not area.any():
        raise MeshFlowError("The mesh's faces have no area.")
    points, drawn = draw_on_faces(vertices, faces, area, count, rng)
    return Points(points, face_normals(vertices, drawn))


def _draw_from_cloud(shape: Shape, count: int, rng: np.random.Generator, warn: Warn) -> Points:
    x, y, z = np.isfinite(shape.points).T
    usable = np.flatnonzero(x & y & z)
    if skipped := len(shape.points) - len(usable):
        warn(f"{skipped:,} of the points had no finite position and were left out.")
    if shape.opacity is not None and len(usable):
        opacity = np.nan_to_num(shape.opacity[usable])
        usable = usable[opacity >= FAINT * np.quantile(opacity, 0.95)]

    # Look for duplicates in a sample, and in more of a huge cloud only if it is full of them.
    size = count
    while True:
        rows = rng.choice(usable, min(size, len(usable)), replace=False)
        distinct = _first_of_each(shape.points[rows])
        if len(distinct) >= count / 2 or size >= len(usable):
            break
        size *= 4
    if len(distinct) < MIN_POINTS:
        raise MeshFlowError(
            f"Too few points: {MIN_POINTS} distinct ones are needed, and this has {len(distinct)}."
        )
    rows = rows[distinct[:count]]
    normals = None if shape.normals is None else shape.normals[rows].astype(np.float64)
    return Points(shape.points[rows].astype(np.float64), normals)


def _first_of_each(points: Floats) -> Indices:
    """The rows that repeat no earlier one. Sorting one number is ten times faster than three."""
    offsets = points.astype(np.float64) - points[:1]
    return np.sort(np.unique(dot(offsets, np.sqrt([2, 3, 5])), return_index=True)[1])
