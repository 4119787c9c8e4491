"""Which points can be seen from outside a mesh."""

import numpy as np

from ..geometry import Floats, Indices, Mask, cross, dot
from .tree import BoxTree

OVERLAP = 1e-9  # Faces grow by this share, so that no ray slips between two of them.


def spread_axes(count: int) -> Floats:
    """Unit vectors on a golden spiral, which with their opposites cover the sphere evenly."""
    step = np.arange(count) + 0.5
    height, angle = step / count, step * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])


def visible(
    points: Floats, vertices: Floats, faces: Indices, axes: Floats, clearance: float
) -> Mask:
    """Whether a ray from each point escapes, going either way along any of the (k, 3) unit axes.

    Hits within `clearance` of a point are ignored, so that its own face does not hide it.
    """
    vertices = vertices.astype(np.float64, copy=False)
    tree, seen = BoxTree(vertices, faces), np.zeros(len(points), bool)
    for axis in axes:
        hidden = np.flatnonzero(~seen)  # The first few axes settle most points.
        origins = points[hidden]
        ahead, behind = np.zeros((2, len(hidden)), bool)
        for line, face in tree.on_lines(origins, axis):
            along = _hit_distances(origins[line], axis, vertices[faces[face].T])
            ahead[line[along > clearance]] = True
            behind[line[along < -clearance]] = True
        seen[hidden] = ~(ahead & behind)
    return seen


def _hit_distances(origins: Floats, axis: Floats, corners: Floats) -> Floats:
    """The signed distance along line i to triangle i of (3, n, 3) corners, or 0 if it misses."""
    a, b, c = corners - origins
    # Seen along the axis, the area that the line makes with each side weighs the opposite corner.
    weights = np.stack([cross(b, c), cross(c, a), cross(a, b)]) @ axis
    total = weights.sum(axis=0)
    weights = np.divide(weights, total, out=np.zeros_like(weights), where=total != 0)
    along = dot(weights.T, (np.stack([a, b, c]) @ axis).T)
    return np.where(weights.min(axis=0) >= -OVERLAP, along, 0)
