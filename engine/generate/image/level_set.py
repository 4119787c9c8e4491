"""Even points, with normals, where a field on a grid passes through zero."""

import numpy as np
from scipy import ndimage

from ...geometry import Floats, dot, unit
from ...prepare.skin import zero_crossings

SLOPE_STEPS = (1.0, 1.0, 0.5)  # In cells, which are longest in depth


def sample_level_set(
    field: Floats, cell: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Places, in units in which cells have the sides `cell`, and normals towards the negative."""

    def value(places: Floats) -> Floats:
        return ndimage.map_coordinates(field, (places / cell).T, float, order=1, mode="nearest")

    def slope(places: Floats) -> Floats:
        steps = np.diag(cell * SLOPE_STEPS)
        rises = [value(places + step) - value(places - step) for step in steps]
        return np.column_stack(rises) / (2 * steps.diagonal())

    crossings = np.vstack([zero_crossings(field, axis) for axis in range(3)]) * cell
    inward = unit(slope(crossings))
    # A unit of area is crossed by grid lines in proportion to this sum.
    areas = np.cumsum(1 / np.maximum(np.abs(inward) @ cell, cell.min()))
    chosen = np.searchsorted(areas, (np.arange(count) + rng.random(count)) * (areas[-1] / count))
    places, inward = crossings[chosen], inward[chosen]

    # Each slides off its grid line, along the surface, and is drawn back onto it.
    slide = rng.uniform(-0.5, 0.5, (count, 3)) * cell
    places += slide - inward * dot(slide, inward)[:, None]
    for _ in range(2):
        slopes = slope(places)
        step = slopes * (value(places) / (dot(slopes, slopes) + 1e-12))[:, None]
        places -= 0.7 * np.clip(step, -cell / 2, cell / 2)
    return places, -unit(unit(slope(places)) + 1e-3 * inward)
