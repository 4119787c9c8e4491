"""Turns a user's choices into the network that a paper run starts from."""

from dataclasses import dataclass, replace

import torch
from torch import nn

from ...errors import MeshFlowError
from ...generate.paper.config import PaperConfig
from ...generate.paper.dit_block import Block
from ...generate.paper.network import PaperNetwork
from .sizes import SIZES, USUAL, read_size, with_condition, with_merge


@dataclass(frozen=True)
class Request:
    """None leaves a choice to the model that the run starts from, or to the size."""

    size: str | None = None
    merge: int | None = None
    condition: str | None = None
    stage: str | None = None

    def config(self, start: PaperConfig | None) -> PaperConfig:
        config = (start or SIZES[USUAL]) if self.size is None else read_size(self.size)
        if start is not None and start.vae.rows == config.vae.rows:
            config = replace(config, vae=replace(config.vae, latents=start.vae.latents))
        if self.merge is not None:
            config = with_merge(config, self.merge)
        if start is not None and (config.vae, config.up) != (start.vae, start.up):
            raise MeshFlowError("--size and --merge cannot change a VAE that is already trained.")
        return config if self.condition is None else with_condition(config, self.condition)


def starting_network(config: PaperConfig, start: PaperNetwork | None) -> PaperNetwork:
    """Keeps the start's VAE, and its flow too if that is of any use."""
    if start is not None and has_learned_flow(start, config):
        mean, deviation = start.config.latent_mean, start.config.latent_deviation
        start.config = replace(config, latent_mean=mean, latent_deviation=deviation)
        return start
    torch.manual_seed(0)
    network = PaperNetwork(config)
    # Every block starts by doing nothing, and the flow by standing still.
    gates = [block.modulation for block in network.dit.blocks if isinstance(block, Block)]
    for layer in (*gates, network.dit.out):
        nn.init.zeros_(layer.weight)
        nn.init.zeros_(layer.bias)
    if config.dit.learns_positions:
        nn.init.normal_(network.dit.positions, std=0.5)
    if start is not None:
        network.vae = start.vae
    return network


def has_learned_flow(network: PaperNetwork, wanted: PaperConfig) -> bool:
    """Whether its flow has been trained, and has the wanted sizes and conditioning."""
    own = network.config
    is_alike = (own.dit, own.cloud_points > 0) == (wanted.dit, wanted.cloud_points > 0)
    return is_alike and bool(network.dit.out.weight.any())
