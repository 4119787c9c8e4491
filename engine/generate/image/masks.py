"""Measures and tidies soft masks, which go from 0 to 1."""

import numpy as np
from scipy import ndimage

from ...geometry import Floats, Mask

SURELY_EMPTY, FEWEST_EMPTY = 0.15, 8  # A real gap has so many pixels that are so faint.


def box_of(mask: Mask) -> tuple[Floats, Floats]:
    """The first row and column that a mask uses, and those after the last."""
    used = [np.flatnonzero(mask.any(axis)) for axis in (1, 0)]
    return np.array([line[0] for line in used], float), np.array([line[-1] + 1.0 for line in used])


def without_specks(mask: Floats, smallest: float) -> Floats:
    """Clears the pieces of a soft mask that are under `smallest` of the largest."""
    pieces = ndimage.label(mask > 0.25, np.ones((3, 3)))[0]
    areas = np.bincount(pieces.ravel(), (mask > 0.5).ravel())
    return np.where((pieces > 0) & (areas < smallest * areas.max())[pieces], 0, mask)


def firm(chances: Floats) -> Floats:
    """There or not, as the sculptor knows objects. A doubtful gap would become a tunnel."""
    gaps = ndimage.label(chances < 0.5)[0]
    is_real = np.bincount(gaps.ravel(), (chances < SURELY_EMPTY).ravel()) >= FEWEST_EMPTY
    is_real[0] = False
    is_rim = ndimage.binary_dilation(is_real[gaps], np.ones((3, 3)))
    return np.where(is_rim, (3 * chances - 1).clip(0, 1), 1)
