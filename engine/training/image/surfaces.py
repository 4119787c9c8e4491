"""What each pixel sees of its object, before it is lit."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...generate.image.layout import RAYS, SIZE
from ..raster import nearest_fragments
from .camera import Camera, fragments_of, in_pixels, pixel_places, turned
from .dice import Dice
from .shelf import Faces, face_normals

SAMPLES = 3 * RAYS  # Finer than the picture, for smooth edges. Every third one is on a ray.
PALETTE = 7


class Surfaces(NamedTuple):
    """(b, channels, SIZE, SIZE) maps, in picture space."""

    cover: Tensor
    place: Tensor
    normal: Tensor
    colour: Tensor  # sRGB


def see_surfaces(faces: Faces, camera: Camera, dice: Dice) -> Surfaces:
    projected = camera.project(faces.corners, faces.picture)
    pixels = dice.pictures * SAMPLES**2
    pixel, face, depth = nearest_fragments(fragments_of(projected, faces.picture, SAMPLES), pixels)

    corners = in_pixels(projected, SAMPLES)[..., :2]
    spot = torch.stack([pixel % SAMPLES, pixel // SAMPLES % SAMPLES], -1)
    x, y = (corners[face] - spot[:, None]).unbind(-1)
    # Each corner weighs as much as the triangle between the spot and the other two.
    weights = (x.roll(1, 1) * y.roll(2, 1) - y.roll(1, 1) * x.roll(2, 1)).abs()
    normals = _shading_normals(faces, camera, dice) * entering(projected)[:, None, None]
    normal = F.normalize((normals[face] * weights[..., None]).sum(1), dim=-1)

    maps = depth.new_zeros(8, pixels)
    colour = _face_colours(faces, dice)[face]
    maps[:, pixel] = torch.cat([torch.ones_like(depth)[None], depth[None], normal.T, colour.T])
    maps = F.interpolate(maps.view(8, -1, SAMPLES, SAMPLES), SIZE, mode="bilinear").transpose(0, 1)
    cover = maps[:, :1]
    depth, normal, colour = (maps[:, 1:] / cover.clamp(min=1e-3)).split([1, 3, 3], 1)
    across, up = (values.expand_as(depth) for values in pixel_places(SIZE, dice.device))
    place = torch.cat([across, depth, up], 1)
    return Surfaces(cover, place, normal, _textured(colour, place, camera, dice))


def entering(projected: Tensor) -> Tensor:
    """1 for the faces by which rays enter an object, and -1 for those by which they leave."""
    return 1 - 2 * (face_normals(projected)[:, 1] > 0).float()


def _shading_normals(faces: Faces, camera: Camera, dice: Dice) -> Tensor:
    """Flat, smooth, or smooth except at creases."""
    flat = face_normals(faces.corners)[:, None]
    crease = dice.uniform(0.3, 0.9, 1, 1).where(dice.chance(0.65, 1, 1), 2)[faces.picture]
    normals = faces.normals.where((faces.normals * flat).sum(-1, keepdim=True) > crease, flat)
    return turned(normals, camera.rotation[faces.picture])


def _face_colours(faces: Faces, dice: Dice) -> Tensor:
    """One colour, or one for each part, or patches that follow the edges, as artists paint."""
    palette = dice.colours(PALETTE)
    palette = palette.lerp(palette[:, :1], dice.sometimes(0.4, dice.uniform(0.3, 1, 1, 1)))
    wave = dice.sometimes(0.4, dice.normal(1.2, 3) * dice.chance(0.55, 3))[faces.picture]
    middle = (faces.corners.amin(1) + faces.corners.amax(1)) / 2
    patch = ((middle * wave).sum(-1) + dice.uniform(0, 1)[faces.picture]).floor().long()
    by_part = faces.part * dice.chance(0.7)[faces.picture]
    return palette[faces.picture, (by_part + 3 * patch) % PALETTE]


def _textured(colour: Tensor, place: Tensor, camera: Camera, dice: Dice) -> Tensor:
    """Solid noise along the object's axes: blotches, stripes or checks, and a finer grain."""
    upright = torch.einsum("bkhw,bkj->bhwj", place, camera.rotation)

    def noise(lowest: float, highest: float) -> Tensor:
        pitch = dice.ratio(lowest, highest, 1) * (0.02 + dice.chance(0.7, 3))
        grid = upright * pitch[:, None, None] + dice.uniform(-1, 1, 1, 1, 3)
        cells = dice.normal(1, 1, 12, 12, 12)
        return F.grid_sample(cells, grid[:, None], "bilinear", "reflection", True)[:, :, 0]

    pattern = (noise(0.15, 2) - dice.uniform(0, 0.7, 1, 1, 1)) * dice.ratio(2, 60, 1, 1, 1)
    strength = dice.sometimes(0.4, dice.uniform(0.2, 1.3, 1, 1, 1).clamp(max=1))
    colour = colour.lerp(dice.colours()[..., None, None], pattern.sigmoid() * strength)
    grain = dice.sometimes(0.4, dice.uniform(0, 0.25, 1, 1, 1))
    return (colour * (1 + grain * noise(1.5, 12))).clamp(0, 1)
