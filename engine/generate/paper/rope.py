"""Voxel RoPE: all that the flow learns of a cloud is which voxel each token's point is in."""

import torch
from torch import Tensor

BASE = 10_000


def voxel_indices(points: Tensor, resolution: int) -> Tensor:
    """For (..., 3) points in the model's frame."""
    return ((points + 1) * (resolution / 2)).floor().clamp(0, resolution - 1).long()


def rates(count: int, device: torch.device) -> Tensor:
    """Angular rates that fall geometrically from 1 towards 1 / BASE."""
    return BASE ** (-torch.arange(count, device=device) / count)


def voxel_turns(voxels: Tensor, head_width: int) -> Tensor:
    """A rotation matrix for each token and pair of channels: a third of the pairs for each axis.

    From (b, n, 3) indices to (2, b, n, 1, d/2, 2), with the matrices' columns first.
    """
    angles = (voxels[..., None] * rates(head_width // 6, voxels.device)).flatten(-2)[:, :, None]
    cos, sin = angles.cos(), angles.sin()
    return torch.stack([torch.stack([cos, sin], -1), torch.stack([-sin, cos], -1)])


def rotate(x: Tensor, turns: Tensor, gain: Tensor | None = None) -> Tensor:
    """Turns adjacent channels of (b, n, heads, d) x·gain together, in two passes over x."""
    if gain is not None:
        turns = turns * gain.view(-1, 2).T[:, None, None, None, :, None]
    first, second = x.unflatten(-1, (-1, 2)).split(1, -1)
    return torch.addcmul(first * turns[0], second, turns[1]).flatten(-2)
