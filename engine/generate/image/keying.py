"""On a backdrop of one colour, whatever is clearly neither it nor a shadow on it is the object."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...geometry import Floats

FLAT, FLAT_SHARE = 0.04, 0.9  # So much of a picture's rim must be so near to one colour.
DARKEST_SHADOW = 0.2
UNLIKE = 0.15, 0.3  # Distances between colours, over which the doubt goes


def plain_backdrop(pixels: NDArray[Any]) -> Floats | None:
    """Its colour from 0 to 1, if (rows, columns, 4) bytes have one."""
    rim = np.vstack([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])[:, :3] / 255
    colour = np.median(rim, 0)
    return colour if (np.abs(rim - colour).max(1) < FLAT).mean() > FLAT_SHARE else None


def keyed(colours: Floats, backdrop: Floats | None) -> Floats:
    """From 0 to 1 for each pixel: how surely it is not backdrop."""
    if backdrop is None:
        return np.zeros_like(colours[..., 0])
    light = (colours @ backdrop / (backdrop @ backdrop + 1e-6)).clip(DARKEST_SHADOW, 1)
    distance = np.linalg.norm(colours - light[..., None] * backdrop, axis=-1)
    return np.interp(distance, UNLIKE, (0, 1)).astype(colours.dtype)
