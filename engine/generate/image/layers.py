"""The parts that both networks for pictures are made of."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..vision import Dino
from .layout import CELLS

STAGES = 4  # Evenly spaced blocks of DINO's, whose tokens are read


def dino_tokens(dino: Dino, pictures: Tensor, cells: Tensor | None = None) -> Tensor:
    """(b, t, STAGES * width) normalised tokens of (b, 3, SIZE, SIZE) pictures, or of some cells."""
    resized = F.interpolate(pictures, CELLS * dino.patch_size, mode="bilinear")
    layers = [((stage + 1) * len(dino.blocks) - 1) // STAGES for stage in range(STAGES)]
    stages = dino.stages(resized, layers, cells)
    return torch.cat([norm(stage[:, dino.prefix_tokens :]) for stage in stages], 2)


def brightness_and_contrast(pictures: Tensor) -> tuple[Tensor, Tensor]:
    """Contrast shows faint creases as clearly in the dark as in the light."""
    brightness = (pictures.mean(1, keepdim=True) + 0.1).log()
    local = F.avg_pool2d(brightness, 5, 1, 2, count_include_pad=False)
    return brightness, 2 * (8 * (brightness - local)).tanh()


class TokenBlock(nn.Module):
    def __init__(self, width: int, head_width: int) -> None:
        super().__init__()
        self.head_width = head_width
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        self.up = nn.Linear(width, 4 * width, bias=False)
        self.down = nn.Linear(4 * width, width, bias=False)

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        """`bias` is added to each head's scores."""
        qkv = self.qkv(norm(x)).unflatten(-1, (3, -1, self.head_width))
        query, key, value = qkv.permute(2, 0, 3, 1, 4).contiguous()
        # With so few tokens, plain products are faster on a CPU than the fused kernel.
        scores = (query * self.head_width**-0.5) @ key.mT
        mixed = (scores if bias is None else scores + bias).softmax(-1) @ value
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(norm(x))))


def norm(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])
