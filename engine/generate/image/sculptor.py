"""The sculptor: from a cut-out object to where each ray through it is inside."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .config import SCULPTOR_HEAD_WIDTH, SculptorConfig
from .cutouts import Cutouts
from .layers import STAGES, TokenBlock, norm
from .layout import CELL, CELLS, LAYERS, RAYS, SLICES

OCTAVES = 5
PATCH = 8  # Pixels along each side of what a ray sees for itself
GRID = 2 * CELLS  # Features along each side, between which rays interpolate


class Guess(NamedTuple):
    """For (b, r) rays. Ends are sharp where the volume's depth is unsure, and so both are given."""

    ends: Tensor  # (b, r, 2): the depths at which it first enters and last leaves
    normal: Tensor  # (b, r, 3), at the front
    slices: Tensor  # (b, r, SLICES) logits of being inside, from one end to the other
    layers: Tensor  # (b, r, LAYERS) logits of being inside, at fixed depths


class RayBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(F.relu(self.up(x)))


class Sculptor(nn.Module):
    def __init__(self, config: SculptorConfig) -> None:
        super().__init__()
        self.config, width, fine = config, config.width, config.ray_width
        self.embedding = nn.Linear(STAGES * config.dino_width, width)
        self.pixels = nn.Linear(3 * CELL**2, width, bias=False)
        self.places = nn.Linear(2 + 4 * OCTAVES, width, bias=False)
        self.blocks = nn.ModuleList(
            TokenBlock(width, SCULPTOR_HEAD_WIDTH) for _ in range(config.depth)
        )
        self.spread = nn.Linear(width, 4 * fine)
        self.patch = nn.Linear(3 * PATCH**2, fine, bias=False)
        self.ray = nn.ModuleDict({"blocks": nn.Sequential(RayBlock(fine), RayBlock(fine))})
        self.answers = nn.Linear(fine, 8 + SLICES + LAYERS)  # GPUs want multiples of 8.

    def forward(self, cutouts: Cutouts, rays: Tensor) -> Guess:
        """`rays` are (b, r), each row * RAYS + column."""
        row, column = rays // RAYS, rays % RAYS
        features = _interpolated(self._features(cutouts), cutouts.cells, row, column)
        margin = PATCH // 2 - 1
        padded = F.pad(cutouts.detail, (0, 0, margin, margin, margin, margin))
        x = features + self.patch(_squares(padded, PATCH, 2, row, column))
        answers = self.answers(self.ray["blocks"](x)).float()
        ends, normal, _, slices, layers = answers.split([2, 3, 3, SLICES, LAYERS], -1)
        middle, half = (0.2 * ends).unbind(-1)
        half = F.softplus(half, beta=20)
        return Guess(torch.stack([middle - half, middle + half], -1), normal, slices, layers)

    def _features(self, cutouts: Cutouts) -> Tensor:
        """(b, t, 4 * c), for the four quarters of each cell."""
        row, column = cutouts.cells // CELLS, cutouts.cells % CELLS
        spots = torch.stack([row, column], -1).float()
        pixels = _squares(cutouts.detail, CELL, CELL, row, column)
        x = self.embedding(cutouts.tokens) + self.pixels(pixels) + self.places(_waves(spots))
        # Some heads look near by and some everywhere.
        heads = self.config.width // SCULPTOR_HEAD_WIDTH
        slopes = torch.linspace(0, 1, heads, device=x.device)[:, None, None] ** 2
        distances = (spots[:, :, None] - spots[:, None]).norm(dim=-1)
        bias = (-slopes * distances[:, None]).to(x.dtype)
        for block in self.blocks:
            x = block(x, bias)
        return self.spread(norm(x))


def _waves(spots: Tensor) -> Tensor:
    centred = (2 * spots + 1) / CELLS - 1
    pitches = math.pi / 2 * 1.8 ** torch.arange(OCTAVES, device=spots.device)
    angles = (centred[..., None] * pitches).flatten(-2)
    return torch.cat([4 * centred, angles.sin(), angles.cos()], -1)


def _squares(maps: Tensor, side: int, step: int, row: Tensor, column: Tensor) -> Tensor:
    """(b, n, side² * c): the chosen squares of (b, rows, columns, c) maps."""
    squares = maps.unfold(1, side, step).unfold(2, side, step).permute(0, 1, 2, 4, 5, 3)
    return squares[torch.arange(len(maps), device=maps.device)[:, None], row, column].flatten(2)


def _interpolated(features: Tensor, cells: Tensor, row: Tensor, column: Tensor) -> Tensor:
    """(b, r, c): bilinear between the quarters of the cells that have features."""
    numbers = torch.arange(cells.numel(), device=cells.device).view_as(cells)
    token = cells.new_full((len(cells), CELLS**2), -1).scatter_(1, cells, numbers)

    def both_sides(ray: Tensor) -> tuple[Tensor, Tensor]:
        place = ((ray + 0.5) * (GRID / RAYS) - 0.5).clamp(0, GRID - 1.001)
        low = place.long()
        return torch.stack([low, low + 1], -1), torch.stack([1 - place.frac(), place.frac()], -1)

    (rows, down), (columns, across) = both_sides(row), both_sides(column)
    rows, columns = rows[..., None], columns[..., None, :]
    owner = token.gather(1, (rows // 2 * CELLS + columns // 2).flatten(1)).view(-1, 4)
    quarter = (rows % 2 * 2 + columns % 2).view(-1, 4)
    weights = (down[..., None] * across[..., None, :]).view(-1, 4) * (owner >= 0)
    weights = weights / weights.sum(1, keepdim=True).clamp(min=1e-6)
    table = features.view(4 * cells.numel(), -1).float()
    mixed = F.embedding_bag(
        4 * owner.clamp(min=0) + quarter, table, mode="sum", per_sample_weights=weights
    )
    return mixed.unflatten(0, row.shape).to(features.dtype)
