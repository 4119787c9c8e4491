"""What a point's neighbours say about the surface there."""

import numpy as np
from scipy.spatial import KDTree

from ..geometry import Floats, Indices

THREADED = 30_000  # A smaller search is over before threads have started.


def point_tree(points: Floats) -> KDTree:
    """Quick to build, since each tree is searched only a few times."""
    return KDTree(points, leafsize=24, balanced_tree=False)


def nearest(
    points: Floats | KDTree, count: int, of: Floats | None = None
) -> tuple[Floats, Indices]:
    """Distances and rows of the `count` nearest points, starting with a point itself."""
    tree = points if isinstance(points, KDTree) else point_tree(points)
    if of is None:  # In the tree's own order, each search reads what the last left in the cache.
        distance, near = nearest(tree, count, of=tree.data[tree.indices])
        back = np.argsort(tree.indices)
        return distance.take(back, axis=0), near.take(back, axis=0)
    ranks = np.arange(1, min(count, tree.n) + 1)
    work = of[..., 0].size * (count + 4)  # Finding the first costs as much as four more.
    return tree.query(of, ranks, workers=-1 if work > THREADED else 1)


def principal_axes(groups: Floats) -> tuple[Floats, Floats]:
    """For (n, k, 3) points: rising standard deviations, and their directions as columns."""
    centred = groups - np.einsum("nck->nk", groups)[:, None] / groups.shape[1]
    variances, axes = np.linalg.eigh(centred.transpose(0, 2, 1) @ centred / groups.shape[1])
    return np.sqrt(variances.clip(min=0)), axes


def local_planes(groups: Floats) -> Floats:
    """Unsigned normals of the planes that best fit (n, k, 3) groups of points."""
    return principal_axes(groups)[1][:, :, 0]


def area_per_point(distances: Floats) -> Floats:
    """From the disc that holds the neighbours."""
    return np.pi * distances[:, -1] ** 2 / (distances.shape[1] - 1)
