"""What the training loop needs to know about the thing that it trains."""

from pathlib import Path
from typing import Protocol

import numpy as np
from torch import Tensor, nn


class Task(Protocol):
    network: nn.Module  # In fp32 on its device. Parameters that need no gradient are left alone.
    rate: float  # Times the usual learning rate

    def compile(self) -> None:
        """Compiles its busiest modules in place. Called on CUDA only."""

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        """Scalars for one new batch, when `done` of the run has passed. "loss" is minimised.

        On CUDA it runs under bf16 autocast.
        """

    def validate(self, picture: Path) -> dict[str, float]:
        """Figures on examples that are the same at every call, and a PNG of them."""

    def save(self, folder: Path) -> None:
        """Writes the folder that the product loads."""
