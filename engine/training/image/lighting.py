"""Lights objects, and finds the shadows that they cast on themselves and on the ground."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...generate.image.layout import SIZE
from .camera import Camera, bounds, fragments_of, turned
from .dice import Dice
from .shelf import Faces
from .surfaces import Surfaces

GAMMA = 2.2
SHADOW_SIZE, SHADOW_REACH, SHADOW_BIAS = 128, 1.3, 0.035


def draw_sun(camera: Camera, dice: Dice) -> Tensor:
    """(b, 3) directions to the main light, in the view: from above, and mostly from the front."""
    sun = dice.normal(0.65, 3) + 0.8 * camera.rotation[:, :, 2]
    sun[:, 1] -= 0.55
    return F.normalize(sun, dim=-1)


def lit(seen: Surfaces, faces: Faces, camera: Camera, sun: Tensor, dice: Dice) -> Tensor:
    """(b, 3, SIZE, SIZE) sRGB colours."""
    lamps = F.normalize(dice.normal(1, 2, 3), dim=-1)
    halfway = F.normalize(sun - torch.eye(3, device=dice.device)[1], dim=-1)
    directions = torch.cat([torch.stack([camera.rotation[:, :, 2], halfway, sun], 1), lamps], 1)
    up, glint, sunny, lamplit = _along(directions, seen.normal).split([1, 1, 1, 2], 1)

    sunlight = _sunlight(seen, camera.project(faces.corners, faces.picture), faces, sun, dice)
    wrap = dice.sometimes(0.4, dice.uniform(0, 0.5, 1, 1, 1))  # As a large light gives
    sunny = ((sunny + wrap) / (1 + wrap)).clamp(min=0) * sunlight
    sky = (1 + dice.uniform(0, 0.7, 1, 1, 1) * up) * _openness(seen, dice)
    powers = [dice.uniform(0.08, 0.75, 1), dice.uniform(0.1, 1.1, 1), dice.uniform(-0.3, 0.4, 2)]
    tints = torch.cat(powers, 1).clamp(min=0)[:, None] * dice.normal(0.09, 3, 4).exp()
    light = _along(tints, torch.cat([sky, sunny, lamplit.clamp(min=0)], 1))

    gloss = glint.clamp(1e-4, 1) ** dice.ratio(6, 200, 1, 1, 1) * sunlight
    sheen = (1 - seen.normal[:, 1:2].abs()) ** 3 * dice.uniform(0, 0.3, 1, 1, 1) + 0.03
    shine = dice.sometimes(0.6, dice.uniform(0, 0.7, 1, 1, 1)) * (gloss + sheen * sky)
    radiance = (seen.colour**GAMMA * light + shine).clamp(min=0)
    filmic = radiance / (1 + dice.sometimes(0.5, dice.uniform(0, 0.8, 1, 1, 1)) * radiance)
    return filmic.clamp(max=1) ** (1 / GAMMA)


def ground_light(faces: Faces, camera: Camera, sun: Tensor, dice: Dice) -> Tensor:
    """(b, 1, SIZE, SIZE): what a cast shadow and a contact shadow leave of the backdrop."""
    floor = bounds(faces.corners, faces.picture, dice.pictures)[0][:, 2]
    height = faces.corners[..., 2:] - floor[faces.picture, None, None]
    sun = (camera.rotation * sun[:, :, None]).sum(1)
    sun[:, 2] = sun[:, 2].clamp(min=0.35)

    def shadow(slant: Tensor, size: int, strength: Tensor) -> Tensor:
        flat = camera.project(faces.corners - height * slant[faces.picture, None], faces.picture)
        pixel = fragments_of(flat, faces.picture, size).pixel
        hard = flat.new_zeros(dice.pictures * size**2).index_fill_(0, pixel, 1)
        hard = hard.view(-1, 1, size, size)
        soft = blurred(hard, 3).lerp(blurred(blurred(hard, 7), 5), dice.uniform(0, 1, 1, 1, 1))
        return 1 - strength * F.interpolate(soft, SIZE, mode="bilinear")

    upright = torch.eye(3, device=dice.device)[2].expand_as(sun)
    cast = shadow(sun / sun[:, 2:], 128, dice.sometimes(0.8, dice.uniform(0.05, 0.65, 1, 1, 1)))
    return cast * shadow(upright, 40, dice.uniform(0, 0.5, 1, 1, 1))


def blurred(maps: Tensor, side: int) -> Tensor:
    return F.avg_pool2d(maps, side, 1, side // 2, count_include_pad=False)


def _along(directions: Tensor, maps: Tensor) -> Tensor:
    return torch.einsum("bjk,bkhw->bjhw", directions, maps)


def _sunlight(seen: Surfaces, projected: Tensor, faces: Faces, sun: Tensor, dice: Dice) -> Tensor:
    """From 0 in shadow to 1, by a depth map that is drawn from the sun."""
    side = F.normalize(torch.linalg.cross(sun, dice.normal(1, 3)), dim=-1)
    frame = torch.stack([side, -sun, torch.linalg.cross(sun, side)], 1) / SHADOW_REACH
    corners = turned(projected, frame[faces.picture])
    pixel, _, depth = fragments_of(corners, faces.picture, SHADOW_SIZE)
    nearest = depth.new_full((dice.pictures * SHADOW_SIZE**2,), 2.0)
    nearest = nearest.scatter_reduce_(0, pixel, depth, "amin").view(-1, 1, SHADOW_SIZE, SHADOW_SIZE)

    x, y, z = _along(frame, seen.place.add(seen.normal, alpha=SHADOW_BIAS)).unbind(1)
    blocker = F.grid_sample(nearest, torch.stack([x, -z], -1), "bilinear", "border", False)
    shadow = ((y[:, None] - blocker) / SHADOW_BIAS).clamp(0, 1) * seen.cover
    shadow = blurred(shadow, 3) / blurred(seen.cover, 3).clamp(min=1e-3)
    return 1 - dice.sometimes(0.7, dice.uniform(0.5, 1, 1, 1, 1)) * shadow


def _openness(seen: Surfaces, dice: Dice) -> Tensor:
    """Darkens what lies deeper than its surroundings, as the sky reaches less of it."""
    depth = seen.place[:, 1:2]
    small = F.avg_pool2d(torch.cat([depth * seen.cover, seen.cover], 1), 4)
    total, cover = F.interpolate(blurred(small, 7), SIZE, mode="bilinear").split(1, 1)
    sunk = ((depth - total / cover.clamp(min=1e-3)) * 7).clamp(0, 1)
    return 1 - dice.sometimes(0.75, dice.uniform(0.2, 0.8, 1, 1, 1)) * sunk
