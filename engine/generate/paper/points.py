"""The paper's point encoder: a cloud as a few tokens, for the flow to attend to."""

import math
from dataclasses import replace

from torch import Tensor, nn

from .config import PaperConfig
from .features import feature_width, fourier
from .layers import Linear, Norm
from .vae import EPSILON, CrossBlock, SelfBlock

POINTS_PER_TOKEN = 8
FREQUENCIES = 6  # Finer waves would only show where the points happened to fall.


class PointEncoder(nn.Module):
    """Some of the points attend to all, and then to each other. It is half as deep as the VAE's."""

    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        self.config = vae = replace(config.vae, features=(), frequencies=FREQUENCIES)
        width = config.dit.token_width
        self.embed = Linear(feature_width(vae), width)
        self.gather = CrossBlock(vae, width)
        self.blocks = nn.Sequential(*(SelfBlock(vae, width) for _ in range(vae.encoder_depth // 2)))
        self.norm = Norm("layer", width, EPSILON)

    def forward(self, points: Tensor) -> Tensor:
        """(b, m, token_width) tokens, from (b, points, 3) positions in random order."""
        x = self.embed(fourier(points, self.config))
        queries = x[:, : math.ceil(x.shape[1] / POINTS_PER_TOKEN)]
        return self.norm(self.blocks(self.gather(queries, x)))
