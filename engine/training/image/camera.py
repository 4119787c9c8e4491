"""A view, a lens and a framing for each picture.

*Picture space* has X right, Y away and Z up, after perspective. The square spans -1 to 1.
"""

import math
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ...generate.image.layout import FILL
from ..raster import Fragments, rasterise
from .dice import Dice
from .shelf import Faces


class Camera(NamedTuple):
    rotation: Tensor  # (b, 3, 3), from the world to the view
    nearness: Tensor  # (b,) one over the distance; 0 is orthographic
    scale: Tensor  # (b,)
    shift: Tensor  # (b, 3)

    @classmethod
    def aim(cls, faces: Faces, dice: Dice, loose: float = 0) -> Self:
        """A share `loose` is framed like a whole photograph, in which the object must be found."""
        is_tumbled = dice.chance(0.1)
        around = dice.uniform(0, 2 * math.pi)
        squarely = (around / (math.pi / 2)).round() * (math.pi / 2)
        around = around.where(dice.chance(0.9), squarely + dice.sometimes(0.5, dice.normal(0.1)))
        above = dice.sometimes(0.94, 0.38 + dice.normal(0.27))
        above = above.where(~is_tumbled, dice.uniform(-0.6, 1).asin())
        roll = dice.sometimes(0.25, dice.normal(0.1)).where(~is_tumbled, dice.normal(1.2))
        rotation = _turn(roll, 2, 0) @ _turn(above, 1, 2) @ _turn(around, 0, 1)
        radius = bounds(faces.corners.norm(dim=-1, keepdim=True), faces.picture, dice.pictures)[1]
        nearness = dice.sometimes(0.85, dice.uniform(0.05, 0.42)) / radius[:, 0]

        unframed = cls(rotation, nearness, torch.ones_like(roll), torch.zeros_like(rotation[:, 0]))
        low, high = bounds(unframed.project(faces.corners, faces.picture), faces.picture, len(roll))
        span = (high - low)[:, ::2].amax(1).clamp(min=1e-3)
        is_loose = dice.chance(loose)
        fill = dice.uniform(0.2, 1).where(is_loose, FILL + dice.normal(0.025))
        offset = dice.normal(0.45, 3).clamp(-1, 1) * (1 - fill).where(is_loose, 0.03)[:, None]
        scale = 2 * fill / span
        return cls(rotation, nearness, scale, offset - scale[:, None] * (low + high) / 2)

    def project(self, corners: Tensor, picture: Tensor) -> Tensor:
        """(f, 3, 3) corners, from the world to picture space, where planes are still planes."""
        seen = turned(corners, self.rotation[picture])
        distance = (1 + self.nearness[picture, None, None] * seen[..., 1:2]).clamp(min=0.2)
        return seen / distance * self.scale[picture, None, None] + self.shift[picture, None]


def turned(corners: Tensor, rotations: Tensor) -> Tensor:
    # Not a matrix product: a vertex must come out exactly the same in each of its faces.
    x, y, z = (corners[..., axis, None] * rotations[:, None, :, axis] for axis in range(3))
    return x + y + z


def bounds(corners: Tensor, picture: Tensor, pictures: int) -> tuple[Tensor, Tensor]:
    """The least and greatest of (f, 3, k) values in each picture, as (b, k)."""
    both = torch.cat([-corners.amin(1), corners.amax(1)], 1)
    most = both.new_full((pictures, both.shape[1]), -torch.inf)
    low, high = most.scatter_reduce_(0, picture[:, None].expand_as(both), both, "amax").chunk(2, 1)
    return -low, high


def in_pixels(corners: Tensor, size: int) -> Tensor:
    """From picture space to a column, a row and a depth."""
    x, y, z = corners.unbind(-1)
    return torch.stack([(1 + x) * (size / 2) - 0.5, (1 - z) * (size / 2) - 0.5, y], -1)


def fragments_of(corners: Tensor, picture: Tensor, size: int) -> Fragments:
    return rasterise(in_pixels(corners, size), picture, size)


def pixel_places(size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """X and Z of every pixel, each (size, size)."""
    steps = (torch.arange(size, device=device) + 0.5) * (2 / size) - 1
    return steps.expand(size, size), -steps[:, None].expand(size, size)


def _turn(angle: Tensor, first: int, second: int) -> Tensor:
    """Rotations that take the first axis towards the second."""
    matrix = torch.eye(3, device=angle.device).repeat(len(angle), 1, 1)
    matrix[:, first, first] = matrix[:, second, second] = angle.cos()
    matrix[:, second, first], matrix[:, first, second] = angle.sin(), -angle.sin()
    return matrix
