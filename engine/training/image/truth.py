"""Where rays through a picture are inside its object."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...generate.image.layout import LAYER_DEPTH, LAYERS, NEAREST, RAYS, SLICES
from .camera import Camera, bounds, fragments_of, turned
from .dice import Dice
from .shelf import Faces, face_normals
from .surfaces import entering

STRIP = 4  # Rows


class Rays(NamedTuple):
    """The same number for each picture, chosen at random among those that meet the object."""

    pixel: Tensor  # (b, r): row * RAYS + column
    is_hit: Tensor  # (b, r): false for the spare ones of a thin object
    ends: Tensor  # (b, r, 2): the depths at which it first enters and last leaves
    normal: Tensor  # (b, r, 3), at the front
    slices: Tensor  # (b, r, SLICES): the share of each that is inside, from end to end
    layers: Tensor  # (b, r, LAYERS): the same, at fixed depths

    def mirrored(self) -> "Rays":
        normal = self.normal * self.normal.new_tensor([-1, 1, 1])
        return self._replace(pixel=self.pixel + RAYS - 1 - 2 * (self.pixel % RAYS), normal=normal)


def trace(faces: Faces, camera: Camera, count: int, dice: Dice) -> Rays:
    projected = camera.project(faces.corners, faces.picture)
    low, high = bounds(projected, faces.picture, dice.pictures)
    span = (high - low)[:, ::2].amax(1).clamp(min=1e-3)
    pixel, face, depth = fragments_of(projected, faces.picture, RAYS)
    picture = faces.picture[face]

    front = depth.new_full((dice.pictures, RAYS**2), torch.inf)
    front.view(-1).scatter_reduce_(0, pixel, depth, "amin")
    is_front, is_hit = depth == front.view(-1)[pixel], front.isfinite()
    origin = front.where(is_hit, 0).sum(1) / is_hit.sum(1).clamp(min=1)
    depth = (depth - origin[picture]) / span[picture]

    index = (dice.uniform(0, 0.5, RAYS**2) + is_hit).topk(count, sorted=False).indices
    # In strips, so that each ray is near the next.
    index = index.gather(1, (index // (STRIP * RAYS) * RAYS + index % RAYS).argsort(1))
    numbers = torch.arange(index.numel(), device=dice.device).view_as(index)
    ray = index.new_full(front.shape, -1).scatter_(1, index, numbers).view(-1)[pixel]
    kept = (ray >= 0).nonzero()[:, 0]
    ray, face, depth, is_front = ray[kept], face[kept], depth[kept], is_front[kept]

    sign = entering(projected)[face]
    normals = turned(face_normals(faces.corners)[:, None], camera.rotation[faces.picture])[:, 0]
    normal = depth.new_zeros(index.numel(), 3)
    normal.index_add_(0, ray, normals[face] * (sign * is_front)[:, None])
    first, last = (
        depth.new_zeros(index.numel()).scatter_reduce_(0, ray, depth, end, include_self=False)
        for end in ("amin", "amax")
    )
    between = (depth - first[ray]) / (last - first).clamp(min=1e-6)[ray]
    slices = occupancy(ray, between * SLICES, sign, index.numel(), SLICES)
    slices[last - first < LAYER_DEPTH] = 1
    layers = occupancy(ray, (depth - NEAREST) / LAYER_DEPTH, sign, index.numel(), LAYERS)
    truths = torch.stack([first, last], 1), F.normalize(normal, dim=1), slices, layers
    return Rays(index, is_hit.gather(1, index), *(v.unflatten(0, index.shape) for v in truths))


def occupancy(ray: Tensor, depth: Tensor, sign: Tensor, rays: int, layers: int) -> Tensor:
    """(rays, layers) shares, from the depths, in layers, at which rays enter (1) and leave (-1).

    Inside is where entries and exits differ in number, so overlapping parts unite. One layer's
    depth behind every entry counts too, which thickens sheets and leaves solids as they are.
    """
    # With a spare layer before and two behind, for crossings out of range.
    place = (depth + 1).clamp(0, layers + 1)
    cell = ray * (layers + 3) + place.long()
    cells = torch.cat([cell, cell + 1])
    steps = torch.cat([sign * (1 - place.frac()), sign * place.frac()])
    winding, sheet = (depth.new_zeros(rays, layers + 3) for _ in range(2))
    winding.view(-1).index_add_(0, cells, steps)
    sheet.view(-1).scatter_reduce_(0, cells, steps, "amax")
    return winding.cumsum_(1).abs_().clamp_(max=1).maximum(sheet)[:, 1 : layers + 1]
