"""Renders the head's examples: objects in front of backdrops, with their masks."""

import torch
from torch import Tensor

from .backdrop import composed, padded, photographed
from .camera import Camera
from .dice import Dice
from .lighting import draw_sun, ground_light, lit
from .shelf import Shelf
from .surfaces import see_surfaces

EMPTY = 0.02  # The share of pictures with no object
LOOSE = 0.2


def render_scenes(shelf: Shelf, dice: Dice) -> tuple[Tensor, Tensor]:
    """(b, 3, SIZE, SIZE) sRGB pictures and (b, SIZE, SIZE) masks."""
    with torch.no_grad(), torch.autocast(dice.device.type, enabled=False):
        faces = shelf.take(dice)
        camera = Camera.aim(faces, dice, LOOSE)
        seen, sun = see_surfaces(faces, camera, dice), draw_sun(camera, dice)
        is_shown = ~dice.chance(EMPTY, 1, 1, 1)
        colour, cover = lit(seen, faces, camera, sun, dice), seen.cover * is_shown
        ground = ground_light(faces, camera, sun, dice).where(is_shown, 1)
        pictures = photographed(composed(colour, cover, ground, dice), dice)
        return padded(pictures, cover, dice).contiguous(), cover[:, 0]
