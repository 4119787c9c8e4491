"""Turns a picture into a source like any other."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from .generate.device import choose_precision
from .generate.image.folder import BUNDLED_IMAGE
from .generate.image.model import ImageModel
from .hub import local_folder
from .picture import Picture
from .shape import Shape

Folder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Lifter:
    """Loads its networks for the first picture, and never from the internet."""

    device: torch.device
    model_folder: Folder = None
    dino_folder: Folder = None

    @cached_property
    def model(self) -> ImageModel:
        folder = Path(self.model_folder or BUNDLED_IMAGE).expanduser()
        dino = Path(self.dino_folder or local_folder("dinov2")).expanduser()
        return ImageModel.load(folder, dino, self.device, choose_precision(self.device))

    def lift(self, picture: Picture, rng: np.random.Generator) -> Shape:
        points, normals, colours = self.model.lift(picture, rng)
        return Shape(points, normals, colours=colours)
