"""Checks given normals. The model copies their mistakes, but predicts good ones given none."""

from collections.abc import Callable

import numpy as np

from ..geometry import Floats, dot, length, unit
from .neighbours import local_planes, nearest
from .points import Points

PROBES = 1024


def trusted_normals(drawn: Points, warn: Callable[[str], None]) -> Floats | None:
    """Unit, outward normals, or None if the given ones cannot be relied on."""
    points, normals = drawn.positions, drawn.normals
    if normals is None:
        return None
    size = length(normals)
    usable = np.isfinite(size) & (size > 0)
    if not usable.any():
        return None  # Many exporters write zeros for "no normals".
    if usable.mean() > 0.95:
        if not usable.all():
            donor = nearest(points[usable], 1, of=points[~usable])[1][:, 0]
            normals = normals.copy()
            normals[~usable] = normals[usable][donor]
        normals = unit(normals)
        if _describe_surface(points, normals):
            return -normals if _point_inward(points, normals) else normals
    warn("The given normals do not agree with the surface, so new ones were predicted.")
    return None


def _describe_surface(points: Floats, normals: Floats) -> bool:
    near = nearest(points, 12, of=points[:PROBES])[1]
    own, other = normals[:PROBES], normals[near[:, 1]]
    across_surface = np.abs(dot(own, local_planes(points[near]))).mean() > 0.6
    # Opposed neighbours are expected on a thin wall, but there they always stand back to back.
    face_to_face = (dot(own, other) < -0.5) & (
        dot(points[near[:, 1]] - points[:PROBES], own - other) >= 0
    )
    return bool(across_surface and face_to_face.mean() < 0.15)


def _point_inward(points: Floats, normals: Floats) -> bool:
    """Outward normals of a closed surface cancel out, and enclose a positive volume."""
    is_closed = length(normals.mean(axis=0)) < 0.2
    return bool(is_closed and dot(points - points.mean(axis=0), normals).mean() < 0)
