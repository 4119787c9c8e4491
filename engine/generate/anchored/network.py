"""Every learned part of an anchored model, under the names that its weights file uses."""

import torch
from torch import nn

from .cloud_encoder import CloudEncoder
from .config import AnchoredConfig
from .flow_transformer import FlowTransformer
from .layers import Block
from .vae import MeshVAE


class AnchoredNetwork(nn.Module):
    def __init__(self, config: AnchoredConfig) -> None:
        super().__init__()
        self.cloud_encoder = CloudEncoder(config)
        self.flow = FlowTransformer(config)
        self.vae = MeshVAE(config)

    def place(self, device: torch.device, precision: torch.dtype) -> None:
        """Layers that make features use `precision`. Those that give results stay exact."""
        self.to(device, torch.float32)
        encoder, decoder = self.cloud_encoder, self.vae.decoder
        layers: list[nn.Module] = [encoder.near, encoder.far, encoder.mix]
        layers += [self.flow.embed, self.flow.out[0], decoder.embed, decoder.out[0]]
        for block in self.modules():
            if isinstance(block, Block):
                layers += block.children()
        for layer in layers:
            layer.to(precision)
