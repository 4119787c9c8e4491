"""The two stages, as tasks for the training loop."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...generate.card import Card
from ...generate.paper.dit_block import Block
from ...generate.paper.folder import save_network
from ...generate.paper.network import PaperNetwork
from ...generate.paper.vae import CrossBlock, SelfBlock
from ...triangles import Triangles
from ..run import Run
from .losses import flow_losses, vae_losses
from .stock import Stock
from .validation import validate_flow, validate_vae

CPU_ROWS, GPU_ROWS_PER_CHANNEL = 1024, 48  # In a batch
BYTES_PER_CHANNEL = 160  # Of GPU memory, for one row in one block, with room to spare
FULL_RATE_WIDTH = 256
WORTH_COMPILING = 384  # A narrower network waits for launches, not for arithmetic.
MEASURED_BATCHES = 8

Library = tuple[list[Triangles], list[Triangles]]  # To train on, and to validate on


class Stage:
    """What the two have in common. `network` is the part that learns, and that checkpoints hold."""

    def __init__(
        self, whole: PaperNetwork, network: nn.Module, card: Card, library: Library, run: Run
    ) -> None:
        self._whole, self._card = whole.requires_grad_(False), card
        self.network: nn.Module = network.requires_grad_(True)
        self._stock, self._held_out = Stock(library[0], whole.config, run.device), library[1]
        self._blocks = [
            part for part in network.modules() if isinstance(part, Block | SelfBlock | CrossBlock)
        ]
        self._width = width = max(block.feed.up.in_features for block in self._blocks)
        self.rate = min(1.0, FULL_RATE_WIDTH / width)
        rows = CPU_ROWS
        if run.device.type == "cuda":
            memory = torch.cuda.get_device_properties(run.device).total_memory
            room = memory // (BYTES_PER_CHANNEL * width * len(self._blocks))
            rows = min(GPU_ROWS_PER_CHANNEL * width, room)
        self._batch_size = max(2, rows // whole.config.vae.rows)

    def compile(self) -> None:
        if self._width >= WORTH_COMPILING:
            for block in self._blocks:
                block.compile()

    def save(self, folder: Path) -> None:
        save_network(self._whole, folder, self._card.name, self._card.licence)


class VaeStage(Stage):
    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        batch = self._stock.choose(self._batch_size)
        padding = self._stock.spots(batch, self._whole.config.vae.rows)
        return vae_losses(self._whole.vae, self._stock.rows(batch, padding))

    def validate(self, picture: Path) -> dict[str, float]:
        return validate_vae(self._whole, self._held_out, picture)


class FlowStage(Stage):
    @torch.no_grad()
    def measure_latents(self) -> None:
        """Sets the config's mean and deviation, to the same values on every rank and sitting."""
        torch.manual_seed(0)
        config, found = self._whole.config, []
        for _ in range(MEASURED_BATCHES):
            batch = self._stock.choose(self._batch_size)
            rows = self._stock.rows(batch, self._stock.spots(batch, config.vae.rows))
            found.append(self._whole.vae.encoder(rows.features)[0])
        deviation, mean = (x.item() for x in torch.std_mean(torch.cat(found)))
        self._whole.config = replace(config, latent_mean=mean, latent_deviation=deviation)

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        return flow_losses(self._whole, self._stock, self._stock.choose(self._batch_size))

    def validate(self, picture: Path) -> dict[str, float]:
        return validate_flow(self._whole, self._held_out, picture)
