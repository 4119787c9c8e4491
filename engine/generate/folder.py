"""Loads a model folder: a config.json that names the family and its weights, or a bundle."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..errors import MeshFlowError
from .anchored.model import AnchoredModel
from .card import BUNDLED, is_published, read_config
from .paper.model import PaperModel
from .proposal import Model

__all__ = ["BUNDLED", "load_model"]

# Each builds a model from the config's "model" section and the weights file.
FAMILIES: dict[str, Callable[[Any, Path, torch.device, torch.dtype], Model]] = {
    "anchored": AnchoredModel.load,
    "paper": PaperModel.load,
}


def load_model(folder: Path, device: torch.device, precision: torch.dtype) -> Model:
    try:
        if is_published(folder):
            from .paper.published import load_published  # Needs PyYAML, which Blender may lack.

            return PaperModel(load_published(folder, device, precision), folder.absolute())
        config = read_config(folder)
        if (load := FAMILIES.get(str(config.get("family")))) is None:
            raise MeshFlowError(f"its family, {config.get('family')!r}, is unknown.")
        return load(config.get("model"), folder / "model.safetensors", device, precision)
    except MeshFlowError as error:
        raise MeshFlowError(f"Cannot load the model in {str(folder)!r}: {error}") from error
