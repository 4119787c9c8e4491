"""The head: from a picture and its DINOv2 tokens to a mask and a pixel-aligned volume.

Maps are (b, rows, columns, channels) throughout, the order in which GPUs convolve fastest.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..attention import attend
from ..vision import Dino
from .config import HEAD_WIDTH, HeadConfig
from .layout import LAYERS, SIZE

TOKENS = SIZE // 16  # Along each side
STAGES = 4  # Evenly spaced blocks of DINO's, whose tokens are read
HINTS = 5  # Front depth, back depth and the front normal, which speed up learning


def dino_tokens(dino: Dino, pictures: Tensor) -> Tensor:
    """(b, TOKENS², STAGES * width) normalised tokens of (b, 3, SIZE, SIZE) pictures."""
    resized = F.interpolate(pictures, TOKENS * dino.patch_size, mode="bilinear")
    layers = [((stage + 1) * len(dino.blocks) - 1) // STAGES for stage in range(STAGES)]
    return _norm(torch.stack(dino.stages(resized, layers), 2)[:, dino.prefix_tokens :]).flatten(2)


class Convolution(nn.Linear):
    """Its weight is kept as a matrix, so that it can be trained like the transformer's."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        self.side, self.stride = 2 + stride, stride
        super().__init__(inputs * self.side**2, outputs)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.weight.unflatten(1, (self.side, self.side, -1)).permute(0, 3, 1, 2)
        x = F.conv2d(x.permute(0, 3, 1, 2), kernel, self.bias, self.stride, padding=1)
        return x.permute(0, 2, 3, 1)


class TokenBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, 4 * width, bias=False)
        self.down = nn.Linear(4 * width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        qkv = self.qkv(_norm(x)).unflatten(-1, (3, -1, HEAD_WIDTH))
        mixed = attend(*(part.transpose(1, 2) for part in qkv.unbind(2)))
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(_norm(x))))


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
        x = quarters + self.coarse(_norm(coarse))[:, :, None, :, None]
        return self.mixer(x.flatten(3, 4).flatten(1, 2))


class Head(nn.Module):
    def __init__(self, config: HeadConfig) -> None:
        super().__init__()
        self.config, width, fine = config, config.width, config.map_width
        details = (fine // 2, fine, fine, width)  # From RAYS down to TOKENS a side
        self.stem = nn.ModuleList([Convolution(16, details[0])])
        self.stem.extend(Convolution(*pair, stride=2) for pair in pairwise(details))
        self.embedding = nn.Linear(STAGES * config.dino_width, width)
        self.places = nn.Parameter(torch.empty(TOKENS**2, width))
        self.blocks = nn.ModuleList(TokenBlock(width) for _ in range(config.depth))
        self.spread = nn.Linear(width, 4 * 2 * fine)
        self.coarse = Mixer(2 * fine, depth=3)
        self.middle = Doubling(2 * fine, details[1], 3 * fine // 2, depth=3)
        self.fine = Doubling(3 * fine // 2, details[0], fine, depth=2)
        self.mask = nn.Linear(fine, 8)  # Two for each pixel: GPUs want multiples of 8.
        self.ray = nn.Sequential(nn.Linear(fine, 4 * fine), nn.GELU())
        self.layers, self.hints = nn.Linear(4 * fine, LAYERS), nn.Linear(4 * fine, HINTS)

    def forward(self, pictures: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """(b, SIZE, SIZE) mask logits, and (b, RAYS, RAYS, c) features for `along_rays`."""
        x = F.pixel_unshuffle(_with_contrast(pictures), 2).permute(0, 2, 3, 1).contiguous()
        details = []
        for convolution in self.stem:
            x = F.gelu(convolution(x))
            details.append(x)
        x = self.places + self.embedding(tokens) + x.flatten(1, 2)
        for block in self.blocks:
            x = block(x)
        x = _unfolded(self.spread(_norm(x)).unflatten(1, (TOKENS, TOKENS)))
        x = self.fine(self.middle(self.coarse(x), details[1]), details[0])
        return _unfolded(self.mask(x)).float().sum(-1), x

    def along_rays(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """For rays that meet the object: each layer's logit of being inside it, and the hints."""
        hidden = self.ray(_norm(features))
        return self.layers(hidden).float(), self.hints(hidden).float()


def _norm(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


def _unfolded(x: Tensor) -> Tensor:
    """Makes four pixels of each one's channels."""
    return x.unflatten(-1, (2, 2, -1)).transpose(2, 3).flatten(3, 4).flatten(1, 2)


def _with_contrast(pictures: Tensor) -> Tensor:
    """Adds a channel that shows faint creases as clearly in the dark as in the light."""
    brightness = (pictures.mean(1, keepdim=True) + 0.1).log()
    local = F.avg_pool2d(brightness, 5, 1, 2, count_include_pad=False)
    return torch.cat([4 * pictures - 2, 2 * (8 * (brightness - local)).tanh()], 1)
