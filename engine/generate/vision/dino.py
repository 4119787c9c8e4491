"""The vision transformer. Shapes: b pictures, t tokens, c channels.

Only the blocks' matrix products run in half precision. A few of DINO's tokens grow far beyond the
range of fp16, so the residual stream, the norms and the layer scales stay in fp32.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...errors import MeshFlowError
from ..attention import Rotary, attend
from .config import DinoConfig

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Dino(nn.Module):
    def __init__(self, config: DinoConfig) -> None:
        super().__init__()
        self.config = config
        self.width, self.patch_size = config.width, config.patch_size
        self.prefix_tokens = 1 + config.registers
        self.embed = nn.Linear(3 * self.patch_size**2, self.width)
        self.prefix = nn.Parameter(torch.empty(1, self.prefix_tokens, self.width))
        if side := config.table_side:
            self.position_table = nn.Parameter(torch.empty(1, self.width, side, side))
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))

    def forward(self, images: Tensor) -> Tensor:
        """(b, 3, h, w) sRGB in 0..1 to (b, t, c) in fp32, before the final norm.

        The tokens are the class, the registers, and then the patches row by row.
        """
        return self.stages(images, [-1])[0]

    def stages(
        self, images: Tensor, layers: Sequence[int], chosen: Tensor | None = None
    ) -> list[Tensor]:
        """The tokens after each of the given blocks, which are indexed as a list is.

        With (b, n) numbers of patches `chosen`, no others are seen.
        """
        wanted = [range(len(self.blocks))[layer] for layer in layers]
        patches = self._embed_patches(images)
        rows, columns = patches.shape[1:3]
        rotary = None
        if self.config.table_side:
            table = F.interpolate(self.position_table, (rows, columns), mode="bicubic")
            patches = patches + table.permute(0, 2, 3, 1)
        elif chosen is not None:
            raise MeshFlowError("Pictures need DINOv2, but this folder holds DINOv3.")
        else:
            rotary = Rotary(self._angles(rows, columns).to(patches.device))
        patches = patches.flatten(1, 2)
        if chosen is not None:
            patches = patches.take_along_dim(chosen[..., None], 1)
        tokens = torch.cat([self.prefix.expand(len(images), -1, -1), patches], 1)
        kept = {}
        for index in range(max(wanted, default=-1) + 1):
            tokens = self.blocks[index](tokens, rotary)
            if index in wanted:
                kept[index] = tokens
        return [kept[index] for index in wanted]

    def _embed_patches(self, images: Tensor) -> Tensor:
        """(b, rows, columns, c). Not a convolution, which CUDA would round to TF32."""
        size, shape = self.patch_size, list(images.shape)
        if len(shape) != 4 or shape[1] != 3 or any(side % size or not side for side in shape[2:]):
            raise ValueError(f"Expected (b, 3, h, w) in multiples of {size} pixels, not {shape}.")
        if not images.is_floating_point():
            raise ValueError(f"Expected floats from 0 to 1, not {images.dtype}.")
        images = images.to(self.prefix)
        mean, std = images.new_tensor([IMAGENET_MEAN, IMAGENET_STD])[..., None, None]
        squares = ((images - mean) / std).unfold(2, size, size).unfold(3, size, size)
        return self.embed(squares.permute(0, 2, 3, 1, 4, 5).flatten(3))

    def _angles(self, rows: int, columns: int) -> Tensor:
        """(t, half a head): each patch's centre, y then x, in -1..1, times each frequency."""
        count = self.width // self.config.heads // 4
        frequencies = 2 * math.pi * self.config.rope_base ** (-torch.arange(count) / count)
        y, x = ((2 * torch.arange(side) + 1) / side - 1 for side in (rows, columns))
        angles = (torch.cartesian_prod(y, x)[..., None] * frequencies).flatten(1)
        return F.pad(angles, (0, 0, self.prefix_tokens, 0))  # The prefix is not turned.


class Block(nn.Module):
    def __init__(self, config: DinoConfig) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.attention_norm = nn.LayerNorm(width, config.epsilon)
        self.qkv = nn.Linear(width, 3 * width)
        self.attention_out = nn.Linear(width, width)
        self.attention_scale = nn.Parameter(torch.empty(width))
        self.mlp_norm = nn.LayerNorm(width, config.epsilon)
        self.mlp_in = nn.Linear(width, config.mlp_width)
        self.mlp_out = nn.Linear(config.mlp_width, width)
        self.mlp_scale = nn.Parameter(torch.empty(width))

    def forward(self, x: Tensor, rotary: Rotary | None) -> Tensor:
        precision = self.qkv.weight.dtype
        attended = self._attend(self.attention_norm(x).to(precision), rotary)
        x = x + self.attention_scale * self.attention_out(attended)
        hidden = F.gelu(self.mlp_in(self.mlp_norm(x).to(precision)))
        return x + self.mlp_scale * self.mlp_out(hidden)

    def _attend(self, x: Tensor, rotary: Rotary | None) -> Tensor:
        query, key, value = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if rotary is not None:
            query, key = (rotary(vectors.float()).to(value.dtype) for vectors in (query, key))
        return attend(query, key, value).transpose(1, 2).flatten(2)
