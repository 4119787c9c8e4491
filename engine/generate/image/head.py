"""The head: from a picture and its DINOv2 tokens to its object's mask.

Maps are (b, rows, columns, channels) throughout, the order in which GPUs convolve fastest.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .config import HEAD_WIDTH, HeadConfig
from .layers import STAGES, TokenBlock, brightness_and_contrast, norm
from .layout import CELLS, LAYERS

HINTS = 5  # Outputs that the stored format has, and nothing reads


class Convolution(nn.Linear):
    """Its weight is kept as a matrix, so that it can be trained like the transformer's."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        self.side, self.stride = 2 + stride, stride
        super().__init__(inputs * self.side**2, outputs)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.weight.unflatten(1, (self.side, self.side, -1)).permute(0, 3, 1, 2)
        x = F.conv2d(x.permute(0, 3, 1, 2), kernel, self.bias, self.stride, padding=1)
        return x.permute(0, 2, 3, 1)


class Mixer(nn.Module):
    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Convolution(width, width) for _ in range(depth))

    def forward(self, x: Tensor) -> Tensor:
        for block in self.blocks:
            x = x.add(block(F.gelu(x)), alpha=0.5)
        return x


class Doubling(nn.Module):
    """Doubles a map's resolution, taking its detail from a map of the picture."""

    def __init__(self, coarse: int, detail: int, width: int, depth: int) -> None:
        super().__init__()
        self.coarse, self.detail = nn.Linear(coarse, width), nn.Linear(detail, width, bias=False)
        self.mixer = Mixer(width, depth)

    def forward(self, coarse: Tensor, detail: Tensor) -> Tensor:
        quarters = self.detail(detail).unflatten(2, (-1, 2)).unflatten(1, (-1, 2))
        x = quarters + self.coarse(norm(coarse))[:, :, None, :, None]
        return self.mixer(x.flatten(3, 4).flatten(1, 2))


class Head(nn.Module):
    def __init__(self, config: HeadConfig) -> None:
        super().__init__()
        self.config, width, fine = config, config.width, config.map_width
        details = (fine // 2, fine, fine, width)  # From RAYS down to CELLS a side
        self.stem = nn.ModuleList([Convolution(16, details[0])])
        self.stem.extend(Convolution(*pair, stride=2) for pair in pairwise(details))
        self.embedding = nn.Linear(STAGES * config.dino_width, width)
        self.places = nn.Parameter(torch.empty(CELLS**2, width))
        self.blocks = nn.ModuleList(TokenBlock(width, HEAD_WIDTH) for _ in range(config.depth))
        self.spread = nn.Linear(width, 4 * 2 * fine)
        self.coarse = Mixer(2 * fine, depth=3)
        self.middle = Doubling(2 * fine, details[1], 3 * fine // 2, depth=3)
        self.fine = Doubling(3 * fine // 2, details[0], fine, depth=2)
        self.mask = nn.Linear(fine, 8)  # Two for each pixel: GPUs want multiples of 8.
        self.ray = nn.Sequential(nn.Linear(fine, 4 * fine), nn.GELU())
        self.layers, self.hints = nn.Linear(4 * fine, LAYERS), nn.Linear(4 * fine, HINTS)

    def forward(self, pictures: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """(b, SIZE, SIZE) mask logits, and (b, RAYS, RAYS, c) features for `volume`."""
        x = torch.cat([4 * pictures - 2, brightness_and_contrast(pictures)[1]], 1)
        x = F.pixel_unshuffle(x, 2).permute(0, 2, 3, 1).contiguous()
        details = []
        for convolution in self.stem:
            x = F.gelu(convolution(x))
            details.append(x)
        x = self.places + self.embedding(tokens) + x.flatten(1, 2)
        for block in self.blocks:
            x = block(x)
        x = _unfolded(self.spread(norm(x)).unflatten(1, (CELLS, CELLS)))
        x = self.fine(self.middle(self.coarse(x), details[1]), details[0])
        return _unfolded(self.mask(x)).float().sum(-1), x

    def volume(self, features: Tensor) -> Tensor:
        """Each layer's chance of being inside, for a model that has no sculptor."""
        return self.layers(self.ray(norm(features))).sigmoid()


def _unfolded(x: Tensor) -> Tensor:
    """Makes four pixels of each one's channels."""
    return x.unflatten(-1, (2, 2, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2)
