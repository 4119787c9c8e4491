"""Finds the outer skin of points that fill a volume, as splats and very noisy scans do."""

import numpy as np
from scipy import ndimage

from ..geometry import Floats, Mask, unit
from .neighbours import nearest
from .points import Points

NEIGHBOURS, CELL = 24, 0.36  # A cell's side, as a share of the distance to that neighbour
MOST_CELLS = 2_500_000
BLUR, CORE_BLUR, MARGIN, PEAK_WINDOW = 1.5, 2.5, 8, 9  # In cells
LEVEL = 0.7  # Of the greatest density nearby
HAZE = 0.2  # Of the density round a typical point
CORE = 0.9


def outer_skin(points: Floats, faintest: float) -> Points:
    """Points with normals, where the density falls away towards the outside.

    Gaps are closed wherever the density is at least `faintest` times the typical one.
    """
    low, high = np.quantile(points, [0.0005, 0.9995], axis=0)
    reach = np.median(nearest(points, NEIGHBOURS, of=points[:256])[0][:, -1])
    cell = CELL * reach
    while np.prod((high - low) / cell + 2 * MARGIN) > MOST_CELLS:
        cell *= 1.1
    low, sizes = low - MARGIN * cell, ((high - low) / cell).astype(int) + 2 * MARGIN
    places = (points - low) / cell
    counts = np.histogramdd(places, sizes, [(-0.5, size - 0.5) for size in sizes])[0]
    density = ndimage.gaussian_filter(counts.astype(np.float32), BLUR)
    typical = np.median(ndimage.map_coordinates(density, places[:1024].T, order=1))
    body = density > faintest * typical
    peak = ndimage.maximum_filter(density, PEAK_WINDOW)
    crust = density > np.maximum(LEVEL * peak, HAZE * typical)
    # The crust is where the surface is, but has gaps, which the body's core plugs from behind.
    core = ndimage.gaussian_filter(_filled(body), CORE_BLUR) > CORE
    inside = ndimage.gaussian_filter(_filled(crust | core), 1.2) - 0.5

    crossings = np.vstack([zero_crossings(inside, axis) for axis in range(3)])
    slopes = (ndimage.map_coordinates(slope, crossings.T, order=1) for slope in np.gradient(inside))
    return Points(low + crossings * cell, -unit(np.column_stack([*slopes]).astype(np.float64)))


def _filled(solid: Mask) -> Floats:
    """1 wherever the outside cannot reach."""
    spaces = ndimage.label(~solid)[0]
    return (spaces != spaces[0, 0, 0]).astype(np.float32)


def zero_crossings(field: Floats, axis: int) -> Floats:
    """Where the field passes through zero between neighbouring cells."""
    following = np.roll(field, -1, axis)
    cells = np.nonzero((field > 0) != (following > 0))
    places = np.column_stack(cells).astype(np.float64)
    places[:, axis] += field[cells] / (field[cells] - following[cells])
    return places
