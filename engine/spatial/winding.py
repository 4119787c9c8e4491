"""Tells the inside of a mesh from the outside, even if it has holes."""

import numpy as np

from ..geometry import Floats, Indices, cross, dot, length


def winding_numbers(points: Floats, vertices: Floats, faces: Indices) -> Floats:
    """The share of all directions that the faces fill: 1 inside a solid, and 0 outside."""
    a, b, c = vertices[faces.T][:, None] - points[:, None]
    spread = sum(dot(u, v) * length(w) for u, v, w in ((a, b, c), (b, c, a), (c, a, b)))
    half_angle = np.arctan2(dot(a, cross(b, c)), length(a) * length(b) * length(c) + spread)
    return half_angle.sum(axis=1) / (2 * np.pi)
