"""An anchored network as a task for the training loop."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...generate.anchored.layers import Block
from ...generate.anchored.model import AnchoredModel
from ...generate.store import write_model
from ...triangles import Triangles
from ..procedural.choices import pick_by_share
from ..run import Run
from ..supply import Supply
from .losses import EdgeLoss, batch_losses, collate, edge_loss
from .mixture import Mixture, slot_shares
from .validation import validate

FULL_BATCH, CPU_BATCH = 65_536, 4_096  # Slots
BYTES_PER_SLOT = 1_000_000  # Of GPU memory, with room to spare
BATCHES_KEPT = 200
FINE_TUNING_RATE = 0.6


class AnchoredTask:
    def __init__(
        self,
        model: AnchoredModel,
        is_trained: bool,
        meshes: list[Triangles],
        held_out: list[Triangles],
        procedural_share: float,
        run: Run,
    ) -> None:
        self._model, self._held_out, self._device = model, held_out, run.device
        self.network: nn.Module = model.network
        self._score: EdgeLoss = edge_loss
        self._shares = slot_shares(model.config)
        tokens = _batch_slots(run.device)
        self._batch_sizes = {slots: max(1, tokens // slots) for slots in self._shares}
        share_of_full = min(1, tokens * run.ranks / FULL_BATCH)
        self.rate = share_of_full**0.5 * (
            FINE_TUNING_RATE * share_of_full**0.25 if is_trained else 1
        )
        room = {
            slots: int(1 + BATCHES_KEPT * share) * self._batch_sizes[slots]
            for slots, share in self._shares.items()
        }
        maker = Mixture(model.config, procedural_share)
        self._supply = Supply(maker, meshes, max(1, run.cores - 1), room)

    def compile(self) -> None:
        # Sizes that happen to be equal in the first batch must not be taken to be always equal.
        torch.fx.experimental._config.use_duck_shape = False
        for module in self.network.modules():
            if isinstance(module, Block):
                module.compile(dynamic=True)
        encoder = self._model.network.cloud_encoder
        vars(encoder)["tokens"] = torch.compile(encoder.tokens, dynamic=True)
        self._score = torch.compile(edge_loss, dynamic=True)

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        slots = pick_by_share(rng, self._shares)
        if not self._supply.has(slots, self._batch_sizes[slots]):
            slots = self._model.config.slots
        examples = self._supply.draw(slots, self._batch_sizes[slots], rng)
        losses = batch_losses(
            self._model.network, collate(examples, self._device, rng), self._score
        )
        supply = {"slots_made": self._supply.made, "slots_used": self._supply.used}
        return losses | {name: torch.tensor(float(count)) for name, count in supply.items()}

    def validate(self, picture: Path) -> dict[str, float]:
        return validate(self._model, self._held_out, picture)

    def save(self, folder: Path) -> None:
        # Wave vectors are buffers, and stay exact: their rounding would turn distant phases.
        weights = {name: p.detach().half() for name, p in self.network.named_parameters()}
        weights |= dict(self.network.named_buffers())
        write_model(folder, weights, "anchored", model=asdict(self._model.config))

    def close(self) -> None:
        self._supply.close()


def _batch_slots(device: torch.device) -> int:
    if device.type != "cuda":
        return CPU_BATCH
    memory = torch.cuda.get_device_properties(device).total_memory
    return int(np.clip(memory // BYTES_PER_SLOT // CPU_BATCH * CPU_BATCH, CPU_BATCH, FULL_BATCH))
