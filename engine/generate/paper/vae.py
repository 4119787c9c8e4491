"""The MeshVAE: rows of vertex features to latents, and latents to vertices with edge embeddings."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .config import VaeConfig
from .features import feature_width
from .layers import CrossAttention, FeedForward, Linear, Norm, SelfAttention

EPSILON = 1e-5
LOG_VARIANCE = (-30, 20)


class SelfBlock(nn.Module):
    def __init__(self, config: VaeConfig, width: int) -> None:
        super().__init__()
        self.attention_norm = Norm("layer", width, EPSILON)
        self.attention = SelfAttention(width, config.heads, config.head_norm, EPSILON)
        self.feed_norm = Norm("layer", width, EPSILON)
        self.feed = FeedForward(width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention.out(self.attention(self.attention_norm(x)))
        return x + self.feed(self.feed_norm(x))


class CrossBlock(nn.Module):
    def __init__(self, config: VaeConfig, width: int) -> None:
        super().__init__()
        self.cross_norm = Norm("layer", width, EPSILON)
        self.cross = CrossAttention(width, width, config.heads, config.head_norm, EPSILON)
        self.feed_norm = Norm("layer", width, EPSILON)
        self.feed = FeedForward(width)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        x = x + self.cross.out(self.cross(self.cross_norm(x), *self.cross.read(context)))
        return x + self.feed(self.feed_norm(x))


class Encoder(nn.Module):
    def __init__(self, config: VaeConfig) -> None:
        super().__init__()
        self.config, width = config, config.encoder_width
        self.embed = Linear(feature_width(config), width)
        self.merge = Linear(config.merge * width, width)
        self.gather = CrossBlock(config, width)
        self.blocks = nn.Sequential(
            *(SelfBlock(config, width) for _ in range(config.encoder_depth))
        )
        self.norm = Norm("layer", width, EPSILON)
        self.out = Linear(width, 2 * config.latent_width) if config.latent_width else None

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The latents' mean and log variance, from (b, r, ·) features."""
        rows = self.embed(features)
        merged = self.merge(rows.unflatten(1, (-1, self.config.merge)).flatten(2))  # TokenMerge
        x = self.norm(self.blocks(self.gather(merged, rows)))
        if self.out is None:
            return x, torch.full_like(x, LOG_VARIANCE[0])
        mean, log_variance = self.out(x).chunk(2, -1)
        return mean, log_variance.clamp(*LOG_VARIANCE)


class Vertices(NamedTuple):
    positions: Tensor  # (..., 3)
    normals: Tensor  # (..., 3), not of unit length
    embeddings: Tensor  # (..., edge_width), before they are divided by the edge scale


class Decoder(nn.Module):
    def __init__(self, config: VaeConfig) -> None:
        super().__init__()
        self.config, width = config, config.decoder_width
        self.embed = Linear(config.latent_width, width) if config.latent_width else nn.Identity()
        self.blocks = nn.Sequential(
            *(SelfBlock(config, width) for _ in range(config.decoder_depth))
        )
        self.split = Linear(width // config.merge, width)
        self.gather = CrossBlock(config, width)
        self.norm = Norm("layer", width, EPSILON)
        self.mask_head, self.position_head, self.normal_head, self.edge_head = (
            nn.Sequential(Linear(width, width // 2), nn.LeakyReLU(), Linear(width // 2, size))
            for size in (1, 3, 3, config.edge_width)
        )

    def forward(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """From any number of latents: (b, r, w) rows, and the logit that each holds a vertex."""
        x = self.blocks(self.embed(latents))
        split = self.split(x.unflatten(2, (self.config.merge, -1)).flatten(1, 2))  # TokenSplit
        rows = self.norm(self.gather(split, x))
        return rows, self.mask_head(rows)[..., 0]

    def vertices(self, rows: Tensor) -> Vertices:
        normals = self.normal_head(rows).tanh()
        return Vertices(self.position_head(rows), normals, self.edge_head(rows))


class MeshVAE(nn.Module):
    def __init__(self, config: VaeConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder, self.decoder = Encoder(config), Decoder(config)
        self.threshold: Tensor | float = config.threshold
        if config.learns_threshold:
            self.threshold = nn.Parameter(torch.full((1,), float(config.threshold)))

    def edge_factors(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Two (..., v, ·) matrices whose product, left·rightᵀ, is positive for each edge.

        It is |pᵢ - pⱼ|² - |uᵢ - uⱼ|² - threshold, for an embedding's halves p and u.
        """
        # The score ignores a common offset, which would only cost the product its precision.
        e = (embeddings - embeddings.mean(-2, keepdim=True)) / self.config.edge_scale
        half = e.shape[-1] // 2
        signed = torch.cat([e[..., :half], -e[..., half:]], -1)
        own = (e * signed).sum(-1, keepdim=True)
        one = torch.ones_like(own)
        return torch.cat([-2 * signed, own - self.threshold, one], -1), torch.cat([e, one, own], -1)
