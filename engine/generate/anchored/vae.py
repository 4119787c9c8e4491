"""The MeshVAE. Positions pass through its latent unchanged; edges become a code per vertex."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..attention import Rotary
from .config import AnchoredConfig
from .layers import Transformer, Waves, mlp, rms_norm

OFFSET_GAIN = 3  # Offsets are about a third of a spacing long; the latent holds them at unit scale.
BIAS_CHANNELS = 8  # Only the first is read; the rest pad the layer to a size that GPUs like.


def latent_offsets(latents: Tensor) -> Tensor:
    """From each slot's anchor to its vertex."""
    return latents[..., :3] / OFFSET_GAIN


class Decoded(NamedTuple):
    features: Tensor  # (b, s, w), for the edge head
    vertices: Tensor  # (b, s, 3)
    vertex_normals: Tensor  # (b, s, 3)
    anchor_normals: Tensor  # (b, s, 3): the surface's outward direction at each anchor


class EdgeEncoder(nn.Module):
    """Each vertex's edge code, from the offsets of its neighbours."""

    def __init__(self, config: AnchoredConfig) -> None:
        super().__init__()
        width = config.message_width
        self.message = mlp(2 * config.message_waves + 4, width, width)
        self.out = mlp(2 * width, 2 * width, 2 * config.code_width)
        self.waves = Waves(config.message_waves)

    def forward(self, vertices: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        """The code's mean and log variance. (b, e, 2) `edges` are padded with loops."""
        start, end = torch.cat([edges, edges.flip(-1)], 1).split(1, -1)
        offset = vertices.take_along_dim(end, 1) - vertices.take_along_dim(start, 1)
        length = offset.norm(dim=-1, keepdim=True) + 1e-3
        features = torch.cat([self.waves(offset), 2 * offset / length, length.log()], -1)
        messages = self.message(features).float() * (start != end)
        total = messages.new_zeros(*vertices.shape[:2], messages.shape[-1])
        total = total.scatter_add(1, start.expand_as(messages), messages)
        moments = self.out(torch.cat([total / 3, rms_norm(total)], -1))
        mean, log_variance = moments.float().chunk(2, -1)
        return mean, (log_variance - 3).clamp(-10, 2)


class Decoder(nn.Module):
    def __init__(self, config: AnchoredConfig) -> None:
        super().__init__()
        width = config.width
        self.embed = mlp(width + config.latent_width + 2 * config.position_waves, width, width)
        self.waves = Waves(config.position_waves)
        self.transformer = Transformer(config, config.decoder_depth, condition_width=2)
        self.out = mlp(width, width, 9)

    def forward(self, latents: Tensor, context: Tensor, anchors: Tensor, doubt: Tensor) -> Decoded:
        """`doubt` (b,) is the expected error of the offsets, which the decoder corrects."""
        used = (latents[..., 3:4] > 0).float()
        latents = torch.cat([latents[..., :3] * used, 2 * used - 1, latents[..., 4:] * used], -1)
        position = anchors + latent_offsets(latents.detach())
        tokens = context + self.embed(torch.cat([context, 2 * latents, self.waves(position)], -1))
        has_code = (latents[..., 4] != 0).any(1).float()
        condition = torch.stack([10 * doubt, has_code], 1)
        features = self.transformer(tokens, condition, position, position)
        shift, vertex_normals, anchor_normals = self.out(features).float().chunk(3, -1)
        return Decoded(features, position + 0.1 * shift, vertex_normals, anchor_normals)


class EdgeHead(nn.Module):
    """Scores pairs by q·k + k·q, a space-time form. Rotation makes it depend on offsets alone."""

    def __init__(self, config: AnchoredConfig) -> None:
        super().__init__()
        self.sizes = [config.edge_width, config.edge_width, BIAS_CHANNELS]
        self.embed = mlp(config.width, 2 * config.width, sum(self.sizes))
        self.falloff = nn.Parameter(torch.empty(()))
        self.waves = Waves(config.edge_width // 2)

    def factors(self, features: Tensor, vertices: Tensor) -> tuple[Tensor, Tensor]:
        query, key, bias = self.embed(features).split(self.sizes, -1)
        rotary = Rotary(self.waves.phases(vertices))
        first_only = F.pad(torch.ones_like(bias[..., :1]), (0, BIAS_CHANNELS - 1))
        query = torch.cat([rotary(query) / 8, bias], -1)
        key = torch.cat([rotary(key + 0.3), first_only], -1)
        return torch.cat([query, key], -1), torch.cat([key, query], -1)

    def logits(self, left: Tensor, right: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
        """That each of `starts` shares an edge with each of `ends`, from their `factors`."""
        x, y, z = ((starts[:, :, None, k] - ends[:, None, :, k]).square() for k in range(3))
        return left @ right.mT - self.falloff / 2 * (x + y + z + 0.3).log()


class MeshVAE(nn.Module):
    def __init__(self, config: AnchoredConfig) -> None:
        super().__init__()
        self.encoder = EdgeEncoder(config)
        self.decoder = Decoder(config)
        self.edge_head = EdgeHead(config)

    def encode(self, vertices: Tensor, edges: Tensor, anchors: Tensor) -> Tensor:
        """Mean latents of a mesh whose vertex i has slot i. The remaining slots are masked out."""
        count, slots = vertices.shape[1], anchors.shape[1]
        offsets = (vertices - anchors[:, :count]) * OFFSET_GAIN
        code, _ = self.encoder(vertices, edges)
        latents = torch.cat([offsets, torch.ones_like(code[..., :1]), code], -1)
        latents = F.pad(latents, (0, 0, 0, slots - count))
        latents[:, count:, 3] = -1
        return latents
