"""Turns the network's mask and volume into a field that is positive inside the object."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage

from ...geometry import Floats, Mask
from .layout import LAYERS, RAYS, SIZE

BLUR = (1.6, 1.6, 0.8)  # In rays and layers
TINY = 1e-12
LEAST_SEEN = 0.002  # A separate piece must make this share of the silhouette.


def solid_field(mask: Floats, inside: Floats) -> Floats:
    """(SIZE + 2, SIZE + 2, LAYERS + 2), from -0.5 to 0.5, with an empty cell all round.

    `mask` is (SIZE, SIZE), and `inside` has (RAYS, RAYS, LAYERS) probabilities.
    """
    coarse = mask.reshape(RAYS, 2, RAYS, 2).mean((1, 3))
    # The volume means nothing where rays miss the object.
    inside = ndimage.gaussian_filter(
        spread(inside, coarse >= coarse.max() / 2), BLUR, mode="constant"
    )
    maps = torch.from_numpy(inside).permute(2, 0, 1)[None]
    is_near = ndimage.binary_dilation(mask > 0.5, iterations=2)
    rays = F.interpolate(maps, SIZE, mode="bilinear")[0].permute(1, 2, 0).numpy()[is_near]

    field = np.full((SIZE + 2, SIZE + 2, LAYERS + 2), -0.5, np.float32)
    trimmed = np.minimum(_above_level(rays), mask[is_near][:, None] - 0.5)
    field[1:-1, 1:-1, 1:-1][is_near] = np.maximum(trimmed, -0.5)
    return _tidied(field)


def spread(values: Floats, known: Mask) -> Floats:
    """Gives each pixel the value of the nearest known one."""
    rows, columns = ndimage.distance_transform_edt(~known, return_indices=True)[1]
    return values[rows, columns]


def _above_level(rays: Floats) -> Floats:
    """How far (n, LAYERS) probabilities are above the level that counts as inside, for their peak.

    A thin part of uncertain depth is likely nowhere. So the level falls from one half with a ray's
    peak, which then keeps about the thickness that the network expects of it.
    """
    # Unlike the greatest value, this does not ripple as a surface slides between layers.
    squares = rays * rays
    peak = (squares * rays).sum(1, keepdims=True) / (squares.sum(1, keepdims=True) + TINY)
    return (rays - np.tanh(2 * peak) / 2) / (peak + TINY)


def _tidied(field: Floats) -> Floats:
    """Without sealed hollows, or loose pieces that the picture hardly shows."""
    is_solid = field > 0
    pieces, count = ndimage.label(is_solid)
    first = np.take_along_axis(pieces, is_solid.argmax(2)[..., None], 2)
    seen = np.bincount(first[first > 0], minlength=count + 1)
    is_kept = (seen >= LEAST_SEEN * seen.sum())[pieces] & is_solid
    spaces = ndimage.label(~is_kept)[0]
    is_inside = spaces != spaces[0, 0, 0]
    is_changed = is_inside != is_solid
    field[is_changed] = is_inside[is_changed] - 0.5
    return field
