"""Describes the cloud around each slot, for the flow and the decoder to read."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .config import AnchoredConfig
from .layers import Transformer, Waves, mlp

POINT_FEATURES = 16


class CloudEncoder(nn.Module):
    """A small PointNet over each slot's near and far neighbours, then attention across slots."""

    def __init__(self, config: AnchoredConfig) -> None:
        super().__init__()
        self.near_neighbours = config.near_neighbours
        self.near = mlp(POINT_FEATURES, config.patch_hidden_width, config.near_width)
        self.far = mlp(POINT_FEATURES, config.patch_hidden_width, config.far_width)
        pooled_width = 2 * (config.near_width + config.far_width + config.position_waves) + 3
        self.mix = mlp(pooled_width, config.width, config.width)
        self.waves = Waves(config.position_waves)
        self.transformer = Transformer(config, config.cloud_depth, condition_width=1)

    def forward(self, patches: Tensor, anchors: Tensor) -> Tensor:
        """(b, s, neighbours, 6) offsets and normals, zero if unknown, to a (b, s, w) context."""
        has_normals = (patches[:, :, 0, 3:] != 0).flatten(1).any(1, keepdim=True).float()
        return self.transformer(self.tokens(patches, anchors), has_normals, anchors, anchors)

    def tokens(self, patches: Tensor, anchors: Tensor) -> Tensor:
        offset, normal = patches.chunk(2, -1)
        height = 3 * (offset * normal).sum(-1, keepdim=True)
        products = [2 * x * x.roll(1, -1) for x in (normal, offset)]
        features = torch.cat(
            [2 * offset, normal, normal * height, products[0], height, products[1]], -1
        )
        near = _pool(self.near(features[:, :, : self.near_neighbours]))
        far = _pool(self.far(features[:, :, self.near_neighbours :]))
        return self.mix(torch.cat([near, far, 0.3 * self.waves(anchors), anchors / 10], -1))


def _pool(features: Tensor) -> Tensor:
    features = F.gelu(features)
    # amax is faster, but its gradient is NaN when compiled in bf16.
    peak = features.max(2).values if features.requires_grad else features.amax(2)
    return torch.cat([peak, features.sum(2) * (2 / features.shape[2])], -1)
