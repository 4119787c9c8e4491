"""Renders batches of training pictures, with their truth."""

from typing import NamedTuple

import torch
from torch import Tensor

from ...generate.image.layout import RAYS
from .backdrop import composed, photographed
from .camera import Camera
from .dice import Dice
from .lighting import draw_sun, ground_light, lit
from .shelf import Shelf
from .surfaces import see_surfaces
from .truth import Rays, trace

EMPTY = 0.02  # The share of pictures with no object


class Examples(NamedTuple):
    pictures: Tensor  # (b, 3, SIZE, SIZE) sRGB
    mask: Tensor  # (b, SIZE, SIZE)
    rays: Rays

    def mirrored(self) -> "Examples":
        """As many again, for almost nothing. Their colours are changed too."""
        index, is_hit, inside, hints = self.rays
        hints = torch.cat([hints[..., :2], -hints[..., 2:3], hints[..., 3:]], -1)
        rays = Rays(index + RAYS - 1 - 2 * (index % RAYS), is_hit, inside, hints)
        return Examples(self.pictures.flip(1, 3), self.mask.flip(2), rays)

    def split(self, size: int) -> list["Examples"]:
        parts = (values.split(size) for values in (self.pictures, self.mask, *self.rays))
        return [
            Examples(pictures, mask, Rays(*rays))
            for pictures, mask, *rays in zip(*parts, strict=True)
        ]


def render(shelf: Shelf, rays: int, dice: Dice) -> Examples:
    with torch.no_grad(), torch.autocast(dice.device.type, enabled=False):
        faces = shelf.take(dice)
        camera = Camera.aim(faces, dice)
        seen, sun = see_surfaces(faces, camera, dice), draw_sun(camera, dice)
        is_shown = ~dice.chance(EMPTY, 1, 1, 1)
        colour, cover = lit(seen, faces, camera, sun, dice), seen.cover * is_shown
        ground = ground_light(faces, camera, sun, dice).where(is_shown, 1)
        pictures = photographed(composed(colour, cover, ground, dice), cover, dice)
        truth = trace(faces, camera, rays, dice)
        truth = truth._replace(is_hit=truth.is_hit & is_shown[:, 0, 0])
        return Examples(pictures.nan_to_num().contiguous(), cover[:, 0], truth)
