"""Paints points from the picture."""

import numpy as np
from scipy import ndimage

from ...geometry import Floats, Mask
from .solid import spread

HIDDEN_BLUR = 5  # In pixels: the back has the front's colours, without its detail.
FADE = 12  # Pixels of depth behind the visible surface, over which the detail goes


def paint(picture: Floats, mask: Mask, front: Floats, spots: Floats) -> Floats:
    """(n, 3) colours at rows, columns and depths. `front` has each pixel's least depth."""
    core = ndimage.binary_erosion(mask, iterations=2)  # The rim is mixed with the backdrop.
    sharp = spread(picture, core | (mask & ~ndimage.binary_dilation(core, iterations=5)))
    soft = ndimage.gaussian_filter(sharp, (HIDDEN_BLUR, HIDDEN_BLUR, 0))
    row, column = np.rint(spots[:, :2]).astype(int).clip(0, len(mask) - 1).T
    hidden = ((spots[:, 2] - spread(front, mask)[row, column]) / FADE - 0.3).clip(0, 1)[:, None]
    return (sharp[row, column] * (1 - hidden) + soft[row, column] * hidden).clip(0, 1)
