"""The sculptor's training, as the loop sees it."""

from collections import deque
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...generate.image.config import SculptorConfig
from ...generate.image.cutouts import Cutouts
from ...generate.image.folder import save_networks
from ...generate.image.head import Head
from ...generate.image.layout import RAYS
from ...generate.image.sculptor import Sculptor
from .dice import Dice
from .lots import Lot, render_lots, render_objects
from .sculptor_losses import measure
from .sheet import SHOWN, overlap, save_sheet
from .studio import Studio

GPU_LOT, OTHER_LOT = 64, 8  # Pictures
LOTS_A_STEP, LOTS_A_RENDER = 4, 4
TRACED_RAYS = 768
# A new picture costs more than a step on it, so on a CPU the latest lots are kept and used again.
GPU_USES, OTHER_USES, KEPT_PICTURES = 1, 5, 4096


class SculptorTask:
    def __init__(self, sculptor: Sculptor, head: Head, studio: Studio, rate: float) -> None:
        """The head is only saved with it."""
        self.sculptor, self.head = sculptor.to(studio.device), head
        self.studio, self.rate = studio, rate
        self.network: nn.Module = self.sculptor
        is_gpu = studio.device.type == "cuda"
        self.size, self.uses = (GPU_LOT, GPU_USES) if is_gpu else (OTHER_LOT, OTHER_USES)
        self._lots = deque[Lot](maxlen=KEPT_PICTURES // self.size)
        self._uses_left = 0

    def compile(self) -> None:
        """Nothing is compiled: in a run of minutes, that costs more time than it saves."""

    def losses(self, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        if self._uses_left <= 0:
            self._render(rng)
        self._uses_left -= LOTS_A_STEP
        lots = [self._lots[at] for at in rng.choice(len(self._lots), LOTS_A_STEP, replace=False)]
        with self.studio.reduced_precision():
            terms = [measure(self.sculptor(cutouts, rays.pixel), rays) for cutouts, rays in lots]
        return {name: torch.stack([term[name] for term in terms]).mean() for name in terms[0]}

    def validate(self, picture: Path) -> dict[str, float]:
        """On fixed views of training meshes. The benchmark measures unseen ones.

        The sheet's rows are the picture, the normals, and the side view as guessed and true.
        """
        dice = Dice(min(SHOWN, 2 * self.size), 0, self.studio.device)
        pictures, cover, truth = render_objects(self.studio.shelf, RAYS**2, dice)
        with self.studio.reduced_precision():
            guess = self.sculptor(Cutouts.read(self.studio.dino, pictures, cover), truth.pixel)
        order = truth.pixel.argsort(1)[..., None]
        by_ray = truth.is_hit[..., None], guess.normal, guess.layers > 0, truth.layers > 0.5
        is_hit, normal, guessed, true = (
            values.take_along_dim(order, 1).unflatten(1, (RAYS, RAYS)) for values in by_ray
        )
        guessed, true = guessed & is_hit, true & is_hit
        normals = ((normal + 1) / 2 * is_hit).permute(0, 3, 1, 2)
        save_sheet([pictures, normals, _side(guessed), _side(true)], picture)
        terms = measure(guess, truth)
        errors = {f"{end}_error": terms[end].item() for end in ("front", "back")}
        return {"volume_iou": overlap(guessed, true), **errors}

    def save(self, folder: Path) -> None:
        save_networks(folder, self.head, self.sculptor)

    def _render(self, rng: np.random.Generator) -> None:
        dice = self.studio.dice(LOTS_A_RENDER * self.size, rng)
        lots = render_lots(self.studio, self.size, TRACED_RAYS, dice)
        self._lots.extend(lots)
        # While there are few to choose from, each would be learned by heart.
        fullness = len(self._lots) * self.size / KEPT_PICTURES
        self._uses_left += len(lots) * round(1 + (self.uses - 1) * fullness)


def new_sculptor(config: SculptorConfig) -> Sculptor:
    """Random weights that keep signals at about their size, under outputs that start flat."""
    sculptor = Sculptor(config)
    for name, layer in sculptor.named_modules():
        if isinstance(layer, nn.Linear):
            gain = 0.3 if name.endswith(("out", "down", "pixels", "patch")) else 0.9
            nn.init.normal_(layer.weight, std=gain * layer.in_features**-0.5)
    nn.init.normal_(sculptor.answers.weight, std=0.003)
    nn.init.zeros_(sculptor.answers.bias)
    return sculptor


def _side(solid: Tensor) -> Tensor:
    """From the right, brighter where nearer."""
    return (solid * torch.linspace(0.2, 1, RAYS, device=solid.device)[:, None]).amax(2)[:, None]
