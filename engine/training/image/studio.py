"""What both networks' pictures are made and read with."""

from dataclasses import dataclass

import numpy as np
import torch

from ...generate.vision import Dino
from .dice import Dice
from .shelf import Shelf


@dataclass(frozen=True)
class Studio:
    shelf: Shelf
    dino: Dino
    device: torch.device
    precision: torch.dtype

    def dice(self, pictures: int, rng: np.random.Generator) -> Dice:
        return Dice(pictures, int(rng.integers(1, 2**62)), self.device)

    def reduced_precision(self) -> torch.autocast:
        is_reduced = self.precision == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, enabled=is_reduced)
