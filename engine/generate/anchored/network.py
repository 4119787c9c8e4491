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
        """The blocks do nearly all the arithmetic; the rest handles positions and stays exact."""
        self.to(device, torch.float32)
        for block in self.modules():
            if isinstance(block, Block):
                for projection in block.children():
                    projection.to(precision)
