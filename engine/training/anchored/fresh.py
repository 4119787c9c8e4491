"""A network with new weights."""

import math

import torch
import torch.nn.functional as F
from torch import nn

from ...generate.anchored.config import AnchoredConfig
from ...generate.anchored.layers import KEY_GAIN, Block, Transformer, Waves
from ...generate.anchored.network import AnchoredNetwork


@torch.no_grad()
def fresh_network(config: AnchoredConfig) -> AnchoredNetwork:
    """Every block starts as the identity, with attention that favours near slots."""
    network = AnchoredNetwork(config)
    for module in network.modules():
        if isinstance(module, Block):
            for zeroed in (module.modulation, module.out.weight, module.down.weight):
                zeroed.zero_()
            module.query_gain.fill_(KEY_GAIN)
            module.locality.fill_(0.7)
        elif isinstance(module, Transformer):
            for parameter in module.modulation[-1].parameters():
                parameter.zero_()
            _spread(module.waves, 0.03, 2.5)
    vae = network.vae
    _spread(network.cloud_encoder.waves, 0.03, 1)
    _spread(vae.decoder.waves, 0.03, 1)
    _spread(vae.encoder.waves, 0.1, 3)
    _spread(vae.edge_head.waves, 0.05, 3)
    nn.init.constant_(vae.edge_head.falloff, 2)
    return network


def _spread(waves: Waves, low: float, high: float) -> None:
    """Random directions, with lengths evenly spaced in ratio."""
    count = waves.vectors.shape[1]
    lengths = torch.logspace(math.log10(low), math.log10(high), count)[torch.randperm(count)]
    waves.vectors.copy_(F.normalize(torch.randn(3, count), dim=0) * lengths)
