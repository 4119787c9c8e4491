"""Every learned part of a paper model, and where each is kept."""

import re
from typing import Self

import torch
from torch import nn

from .config import PaperConfig
from .dit import DiT
from .points import PointEncoder
from .vae import MeshVAE

# The blocks' matrix products do nearly all the arithmetic. The rest stays in fp32.
REDUCED = re.compile(r"\.(qkv|q|kv|join|modulation|(attention|cross)\.out|feed\.(up|down))\.")
# Read at most once in a generation, so not worth a GPU's memory: over a third of the weights.
ON_HOST = re.compile(r"^vae\.encoder\.|^dit\.(time\.|blocks\.\d+\.(modulation|cross\.kv)\.)")


class PaperNetwork(nn.Module):
    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        self.config = config
        self.vae = MeshVAE(config.vae)
        self.dit = DiT(config)
        self.points = PointEncoder(config) if config.cloud_points else None

    @classmethod
    def outline(cls, config: PaperConfig) -> Self:
        """Names and shapes, without memory."""
        with torch.device("meta"):
            return cls(config)

    def allocate(self, device: torch.device, precision: torch.dtype) -> None:
        """Gives every tensor unfilled memory, in the place and precision that it is run in."""

        def empty(name: str, shape: torch.Size) -> torch.Tensor:
            # The VAE is a hundredth of the work, and bf16 would visibly move its vertices.
            is_too_coarse = precision == torch.bfloat16 and name.startswith("vae.")
            dtype = precision if REDUCED.search(name) and not is_too_coarse else torch.float32
            place = "cpu" if ON_HOST.search(name) and device.type != "meta" else device
            return torch.empty(shape, dtype=dtype, device=place)

        tensors = {name: empty(name, tensor.shape) for name, tensor in self.state_dict().items()}
        self.requires_grad_(False).load_state_dict(tensors, assign=True)
