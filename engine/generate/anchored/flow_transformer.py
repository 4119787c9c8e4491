"""The velocity field that carries noise to MeshVAE latents."""

import torch
from torch import Tensor, nn

from .config import AnchoredConfig
from .layers import Transformer, mlp
from .vae import latent_offsets


class FlowTransformer(nn.Module):
    def __init__(self, config: AnchoredConfig) -> None:
        super().__init__()
        self.time_waves, self.count_waves = config.time_waves, config.count_waves
        width, latent_width = config.width, config.latent_width
        condition_width = 2 * (config.time_waves + config.count_waves) + 2
        self.embed = mlp(width + latent_width, width, width)
        self.transformer = Transformer(config, config.flow_depth, condition_width)
        self.out = mlp(width + latent_width, width, latent_width)

    def forward(
        self, latents: Tensor, time: Tensor, context: Tensor, anchors: Tensor, count: Tensor
    ) -> Tensor:
        """Predicts noise - data. `time` and the wanted vertex `count` are (b,); 0 is any."""
        share = count.clamp(min=1) / anchors.shape[1]
        tokens = context + self.embed(torch.cat([context, 2 * latents], -1))
        position = anchors + (1 - time)[:, None, None] * latent_offsets(latents)
        features = self.transformer(
            tokens, self._condition(time, share, count > 0), anchors, position
        )
        return self.out(torch.cat([features, latents], -1))

    def _condition(self, time: Tensor, share: Tensor, is_known: Tensor) -> Tensor:
        time, share = time[:, None], share[:, None]
        a = time * 10 ** torch.linspace(
            0, 2, self.time_waves, device=time.device
        )  # MPS: no logspace.
        b = share.log() * 10 ** torch.linspace(-0.5, 0.8, self.count_waves, device=time.device)
        count = torch.cat([b.sin(), b.cos(), 4 * share, torch.ones_like(share)], 1)
        return torch.cat([a.sin(), a.cos(), count * is_known[:, None]], 1)
