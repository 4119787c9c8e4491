"""The head's training, as the loop sees it: it learns to find an object's outline in a scene."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from ...generate.image.config import HeadConfig
from ...generate.image.folder import save_networks
from ...generate.image.head import Convolution, Head
from ...generate.image.layers import dino_tokens
from ...generate.image.sculptor import Sculptor
from .dice import Dice
from .scenes import render_scenes
from .sheet import SHOWN, overlap, save_sheet
from .studio import Studio

GPU_BATCH, OTHER_BATCH = 96, 8
BATCHES_AT_ONCE = 4  # Rendering waits for the device, and takes many small steps.


class HeadTask:
    def __init__(self, head: Head, sculptor: Sculptor, studio: Studio, rate: float) -> None:
        """The sculptor is only saved with it."""
        self.head, self.sculptor = head.to(studio.device), sculptor
        self.studio, self.rate = studio, rate
        self.network: nn.Module = self.head
        self.batch = GPU_BATCH if studio.device.type == "cuda" else OTHER_BATCH
        self._batches: Iterator[tuple[Tensor, Tensor]] | None = None

    def compile(self) -> None:
        """Nothing is compiled: in a run of minutes, that costs more time than it saves."""

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        self._batches = self._batches or self._endless_batches(rng)
        pictures, truth = next(self._batches)
        return measure(self._logits(pictures), truth)

    def validate(self, picture: Path) -> dict[str, float]:
        """On fixed views of training meshes. The benchmark measures unseen ones."""
        pictures, truth = render_scenes(self.studio.shelf, Dice(self.batch, 0, self.studio.device))
        logits = self._logits(pictures)
        save_sheet([pictures[:SHOWN], logits.sigmoid()[:SHOWN, None]], picture)
        return {"mask_iou": overlap(logits > 0, truth > 0.5)}

    def save(self, folder: Path) -> None:
        save_networks(folder, self.head, self.sculptor)

    def _logits(self, pictures: Tensor) -> Tensor:
        with self.studio.reduced_precision():
            return self.head(pictures, dino_tokens(self.studio.dino, pictures))[0]

    def _endless_batches(self, rng: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        while True:
            dice = self.studio.dice(BATCHES_AT_ONCE * self.batch, rng)
            pictures, masks = render_scenes(self.studio.shelf, dice)
            # Mirrored and with other colours, they are as many again for almost nothing.
            for shown, truth in ((pictures, masks), (pictures.flip(1, 3), masks.flip(2))):
                yield from zip(shown.split(self.batch), truth.split(self.batch), strict=True)


def measure(logits: Tensor, truth: Tensor) -> dict[str, Tensor]:
    mask, surprise = logits.sigmoid(), F.binary_cross_entropy_with_logits(logits, truth)
    missed = 2 * ((mask - truth).square().sum((1, 2)) / ((mask + truth).sum((1, 2)) + 500)).mean()
    return {"loss": 3 * surprise + missed, "mask": surprise, "overlap": missed}


def new_head(config: HeadConfig) -> Head:
    """Random weights that keep signals at about their size, under a mask that starts flat."""
    head = Head(config)
    nn.init.normal_(head.places, std=0.3)
    for layer in head.modules():
        if isinstance(layer, nn.Linear):
            gain = 1.4 if isinstance(layer, Convolution) else 0.8
            nn.init.normal_(layer.weight, std=gain * layer.in_features**-0.5)
    nn.init.normal_(head.mask.weight, std=0.003)
    nn.init.constant_(head.mask.bias, -0.5)
    return head
