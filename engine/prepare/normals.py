"""Checks given normals. The model copies their mistakes, but predicts good ones given none."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ..geometry import Floats, dot, length, unit

PROBES = 2048


def local_planes(neighbourhoods: Floats) -> Floats:
    """Unsigned normals of the planes that best fit (n, k, 3) groups of points."""
    centred = neighbourhoods - neighbourhoods.mean(axis=1, keepdims=True)
    return np.linalg.eigh(centred.transpose(0, 2, 1) @ centred)[1][:, :, 0]


def trusted_normals(
    points: Floats, normals: Floats | None, warn: Callable[[str], None]
) -> Floats | None:
    """Unit, outward normals, or None if the given ones cannot be relied on."""
    if normals is None:
        return None
    size = length(normals)
    usable = np.isfinite(size) & (size > 0)
    if not usable.any():
        return None  # Many exporters write zeros for "no normals".
    if usable.mean() > 0.95:
        donor = np.flatnonzero(usable)[KDTree(points[usable]).query(points[~usable])[1]]
        normals = normals.copy()
        normals[~usable] = normals[donor]
        normals = unit(normals)
        if _describe_surface(points, normals):
            return -normals if _point_inward(points, normals) else normals
    warn("The given normals do not agree with the surface, so new ones were predicted.")
    return None


def _describe_surface(points: Floats, normals: Floats) -> bool:
    near = KDTree(points).query(points[:PROBES], 12)[1]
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
