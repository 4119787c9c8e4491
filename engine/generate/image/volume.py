"""Asks the sculptor about every ray through a cut-out, and makes one volume of its answers."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..vision import Dino
from .cutouts import Cutouts, on_plain
from .layout import LAYER_DEPTH, LAYERS, NEAREST, RAYS, SLICES
from .sculptor import Guess, Sculptor

LAYERS_SHARE = 0.5  # The ends keep thin parts thin, and the layers are smoother.
# Shifts in rays, and whether it is mirrored. Their mean is free of the ripple of the cells.
LOOKS = (-3, -1, False), (-1, 3, True), (1, -3, True), (3, 1, False)


def sculpt(sculptor: Sculptor, dino: Dino, colours: Tensor, cover: Tensor) -> Tensor:
    """(RAYS, RAYS, LAYERS) chances of being inside, from (1, 3 or 1, SIZE, SIZE) maps."""
    row, column = (F.max_pool2d(cover, 2)[0, 0] > 0).nonzero().T
    cut_out, maps, rays = torch.cat([on_plain(colours, cover), cover], 1), [], []
    for down, across, is_mirrored in LOOKS:
        seen = cut_out.roll((2 * down, 2 * across), (2, 3))
        columns = (column + across) % RAYS
        # Another order of the colours makes the mirror image a little less alike.
        maps.append(seen[:, [2, 1, 0, 3]].flip(3) if is_mirrored else seen)
        rays.append((row + down) % RAYS * RAYS + (RAYS - 1 - columns if is_mirrored else columns))
    guesses = sculptor(Cutouts.read(dino, *torch.cat(maps).split([3, 1], 1)), torch.stack(rays))
    volume = colours.new_zeros(RAYS, RAYS, LAYERS)
    volume[row, column] = inside_of(Guess(*(values.mean(0) for values in guesses)))
    return volume


def inside_of(guess: Guess) -> Tensor:
    """(r, LAYERS), for one picture's rays."""
    front, back = ((guess.ends - NEAREST) / LAYER_DEPTH).split(1, -1)
    middle = ((front + back) / 2).clamp(1, LAYERS - 1)
    half = ((back - front) / 2).clamp(min=0.5)
    beyond = torch.arange(LAYERS, device=middle.device) + 0.5 - middle
    between = (half + 0.5 - beyond.abs()).clamp(0, 1)
    place = ((beyond / half + 1) * (SLICES / 2)).long().clamp(0, SLICES - 1)
    inside = between * guess.slices.sigmoid().gather(1, place)
    return inside.lerp(guess.layers.sigmoid(), LAYERS_SHARE)
