"""Measures how much of the cloud a mesh accounts for."""

import numpy as np
from scipy.spatial import KDTree

from ..geometry import Floats
from .surface import Surface

PROBES = 2048


def coverage(surface: Surface, points: Floats, rng: np.random.Generator) -> float:
    """The share of the shuffled `points` that lie within one spacing of the surface."""
    spots = surface.scatter(len(points) // 2, rng)[2]
    distance = KDTree(spots, balanced_tree=False).query(points[:PROBES], distance_upper_bound=1)[0]
    return float(np.isfinite(distance).mean())
