"""The image head's training, as the loop sees it."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...generate.device import has_bf16
from ...generate.image.config import FAMILY, HeadConfig
from ...generate.image.layout import RAYS
from ...generate.image.network import Convolution, Head, dino_tokens
from ...generate.store import write_model
from ...generate.vision import Dino
from .dice import Dice
from .examples import Examples, render
from .losses import measure
from .shelf import Shelf
from .validation import review

GPU_BATCH, OTHER_BATCH = 96, 8
BATCHES_AT_ONCE = 4  # Rendering waits for the device, and takes many small steps.
TRACED_RAYS = 2048


class ImageTask:
    def __init__(self, head: Head, dino: Dino, shelf: Shelf, rate: float = 1.0) -> None:
        self.device = shelf.vertices.device
        self.head, self.dino, self.shelf, self.rate = head.to(self.device), dino, shelf, rate
        self.network: nn.Module = self.head
        self.batch = GPU_BATCH if self.device.type == "cuda" else OTHER_BATCH
        self._batches: Iterator[tuple[Examples, Tensor]] | None = None

    def compile(self) -> None:
        """Nothing is compiled: in a run of minutes, that costs more time than it saves."""

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        self._batches = self._batches or self._endless_batches(rng)
        with self._reduced_precision():
            return measure(self.head, *next(self._batches))

    def validate(self, picture: Path) -> dict[str, float]:
        """On fixed views of training meshes. The benchmark measures unseen ones."""
        examples = render(self.shelf, RAYS**2, Dice(self.batch, 0, self.device))
        with self._reduced_precision():
            return review(self.head, examples, dino_tokens(self.dino, examples.pictures), picture)

    def save(self, folder: Path) -> None:
        save_head(self.head, folder)

    def _reduced_precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=has_bf16(self.device))

    def _endless_batches(self, rng: np.random.Generator) -> Iterator[tuple[Examples, Tensor]]:
        while True:
            dice = Dice(BATCHES_AT_ONCE * self.batch, int(rng.integers(1, 2**62)), self.device)
            rendered = render(self.shelf, TRACED_RAYS, dice)
            for examples in (rendered, rendered.mirrored()):
                tokens = dino_tokens(self.dino, examples.pictures)
                yield from zip(examples.split(self.batch), tokens.split(self.batch), strict=True)


def new_head(config: HeadConfig) -> Head:
    """Random weights that keep signals at about their size, under outputs that start flat."""
    head = Head(config)
    nn.init.normal_(head.places, std=0.3)
    for layer in head.modules():
        if isinstance(layer, nn.Linear):
            gain = 1.4 if isinstance(layer, Convolution) else 0.8
            nn.init.normal_(layer.weight, std=gain * layer.in_features**-0.5)
    for layer, bias in ((head.mask, -0.5), (head.layers, -1.5), (head.hints, 0)):
        nn.init.normal_(layer.weight, std=0.003)
        nn.init.constant_(layer.bias, bias)
    return head


def save_head(head: Head, folder: Path) -> None:
    weights = {name: value.half() for name, value in head.state_dict().items()}
    write_model(folder, weights, FAMILY, model=asdict(head.config))
