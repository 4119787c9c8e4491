"""Measures how much of the cloud a mesh accounts for."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..geometry import Floats, dot, length
from .surface import Surface

PROBES, INSIDE_PROBES = 2048, 64


class Coverage(NamedTuple):
    """Shares of the cloud's points."""

    near: float  # Within one spacing of the surface.
    near_or_inside: float  # Forgives a mesh for leaving out surfaces that it hides.


def coverage(surface: Surface, points: Floats, rng: np.random.Generator) -> Coverage:
    """`points` must be in random order."""
    spots, probes = surface.scatter(len(points) // 2, rng)[2], points[:PROBES]
    distance = KDTree(spots, balanced_tree=False).query(probes, distance_upper_bound=1)[0]
    missed = probes[np.isinf(distance)]
    if not len(missed):
        return Coverage(1, 1)
    share = len(missed) / len(probes)
    outside = (_winding_numbers(surface, missed[:INSIDE_PROBES]) < 0.75).mean()
    return Coverage(1 - share, 1 - share * outside)


def _winding_numbers(surface: Surface, points: Floats) -> Floats:
    """The share of all directions that the faces fill: 1 inside a solid, and 0 outside."""
    a, b, c = surface.vertices[surface.faces.T][:, None] - points[:, None]
    spread = sum(dot(u, v) * length(w) for u, v, w in ((a, b, c), (b, c, a), (c, a, b)))
    half_angle = np.arctan2(dot(a, np.cross(b, c)), length(a) * length(b) * length(c) + spread)
    return half_angle.sum(axis=1) / (2 * np.pi)
