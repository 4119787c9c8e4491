"""What a point's neighbours say about the surface there."""

import numpy as np
from scipy.spatial import KDTree

from ..geometry import Floats, Indices

THREADED = 20_000  # A smaller search is over before threads have started.


def point_tree(points: Floats) -> KDTree:
    """Built for speed, since each tree is searched only once or twice."""
    return KDTree(points, balanced_tree=False, compact_nodes=False)


def nearest(points: Floats, count: int, of: Floats | None = None) -> tuple[Floats, Indices]:
    """Distances and rows of the `count` nearest points, starting with a point itself."""
    ranks = np.arange(1, min(count, len(points)) + 1)
    of = points if of is None else of
    return point_tree(points).query(of, ranks, workers=-1 if of.size * count > THREADED else 1)


def principal_axes(groups: Floats) -> tuple[Floats, Floats]:
    """For (n, k, 3) points: rising standard deviations, and their directions as columns."""
    centred = groups - groups.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred / groups.shape[1])
    return np.sqrt(variances.clip(min=0)), axes


def local_planes(groups: Floats) -> Floats:
    """Unsigned normals of the planes that best fit (n, k, 3) groups of points."""
    return principal_axes(groups)[1][:, :, 0]


def area_per_point(distances: Floats) -> Floats:
    """From the disc that holds the neighbours."""
    return np.pi * distances[:, -1] ** 2 / (distances.shape[1] - 1)
