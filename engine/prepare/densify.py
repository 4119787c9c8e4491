"""Brings a sparse cloud up to the density that the model was trained on."""

import numpy as np
from scipy.spatial import KDTree

from ..geometry import Floats, unit
from .normals import local_planes

NEIGHBOURS = 10
DISC_RADIUS = 0.7  # Times the distance to a point's sixth neighbour.
LEAST_SHARE = 0.25


def densify(
    points: Floats, normals: Floats | None, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats | None]:
    """Adds points on small discs in the tangent planes of the given ones, up to `count`."""
    # Estimated planes blur creases, which costs more than sparseness does until that is severe.
    if len(points) >= (count if normals is not None else LEAST_SHARE * count):
        return points, normals
    distance, near = KDTree(points).query(points, NEIGHBOURS)
    planes = local_planes(points[near]) if normals is None else normals
    parent = np.arange(count) % len(points)
    direction = unit(np.cross(planes[parent], rng.normal(size=(count, 3))))
    reach = DISC_RADIUS * distance[parent, 6] * np.sqrt(rng.random(count))
    reach[: len(points)] = 0
    denser = points[parent] + direction * reach[:, None]
    return denser, None if normals is None else normals[parent]
