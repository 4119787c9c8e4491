"""Tells stray points from sparsely scanned surfaces."""

import numpy as np

from ..geometry import Floats, Indices, Mask
from .neighbours import nearest, principal_axes
from .points import Points
from .sampling import Warn

NEIGHBOURS = 13
MANY = 0.005
# Each is a distance to the sixth neighbour, as a multiple of the cloud's usual one.
SPARSE, SUSPECT, LONELY = 1.5, 2.5, 5.0
FLAT = 0.2  # Thickness over width


def without_strays(points: Points, warn: Warn) -> tuple[Points, Floats, Indices]:
    """Also gives the distances and rows of each one's neighbours, which it had to find."""
    distance, near = nearest(points.tree, NEIGHBOURS)
    strays = _find_strays(points.positions, distance[:, 6])
    if strays.mean() > MANY:
        warn(f"{strays.mean():.1%} of the points were strays, and were left out.")
    if not strays.any():
        return points, distance, near
    near = np.where(strays.take(near), near[:, :1], near)[~strays]
    return points[~strays], distance[~strays], (np.cumsum(~strays) - 1).take(near)


def _find_strays(points: Floats, reach: Floats) -> Mask:
    """`reach` is each point's distance to its sixth neighbour."""
    usual = np.median(reach)
    strays = reach > SUSPECT * usual
    sparse = np.flatnonzero(reach > SPARSE * usual)
    if len(sparse) < 12:
        return strays

    # A stray's neighbours are dense or far away, while a sparse surface's are sparse and near.
    distance, near = nearest(points[sparse], 12)
    lonely = distance[:, 5] > LONELY * usual
    spread = principal_axes(points[sparse[near[lonely]]])[0]
    in_surface = ~lonely
    in_surface[lonely] = spread[:, 0] < FLAT * spread[:, 1]
    strays[sparse] &= lonely & (in_surface[near].mean(axis=1) < 0.75) | ~in_surface
    return strays
