"""The exact nearest spot on a mesh, for many points at once."""

import numpy as np
from scipy.spatial import KDTree

from ..geometry import Floats, Indices
from .tree import BoxTree
from .triangles import nearest_on_faces

FIRST_REACH = 0.1  # As a share of a typical face's size


def closest_on_mesh(
    points: Floats, vertices: Floats, faces: Indices
) -> tuple[Floats, Indices, Floats]:
    """For each point: its distance, the nearest face, and the spot's (n, 3) barycentric weights.

    Coordinates must be finite, and there must be a face.
    """
    points = points.astype(np.float64, copy=False)
    vertices = np.asfortranarray(vertices, np.float64)  # The kernel then has no need to copy them.
    tree = BoxTree(vertices, faces)
    best, nearest = np.full(len(points), np.inf), np.zeros(len(points), np.int64)
    weights = np.zeros((len(points), 3))

    def offer(point: Indices, face: Indices) -> None:
        squared, spots = nearest_on_faces(points.take(point, 0), vertices, faces.take(face, 0))
        np.minimum.at(best, point, squared)
        won = np.flatnonzero(squared == best.take(point))
        won = won[np.diff(point.take(won), prepend=-1) != 0]  # One winner, where faces tie
        nearest[point[won]], weights[point[won]] = face[won], spots[won]

    # Most points are usually on or near the surface, and a short search settles those.
    reach = FIRST_REACH * np.median((tree.high - tree.low).max(axis=1))
    for point, face in tree.in_balls(points, np.full(len(points), reach)):
        offer(point, face)

    # For the rest, the distance to any face bounds the search, and a near face bounds it tightly.
    if len(lost := np.flatnonzero(np.isinf(best))):
        centres = KDTree((tree.low + tree.high) / 2, balanced_tree=False, compact_nodes=False)
        offer(lost, centres.query(points[lost])[1])
    far = np.flatnonzero(best > reach**2)
    for point, face in tree.in_balls(points[far], np.sqrt(best[far])):
        offer(far[point], face)
    return np.sqrt(best), nearest, weights
