"""Loads an image head's folder: config.json and model.safetensors."""

from pathlib import Path
from typing import Any

import torch

from ...errors import MeshFlowError, first_line
from ..card import read_config
from ..vision import Dino
from ..weights import load_weights
from .config import FAMILY, HeadConfig
from .network import Head


def load_head(folder: Path, dino: Dino) -> Head:
    """In fp32, on the CPU."""
    try:
        config = _head_config(read_config(folder))
        if config.dino_width != dino.width:
            raise MeshFlowError(f"it needs a DINO of width {config.dino_width}, not {dino.width}.")
        with torch.device("meta"):
            head = Head(config)
        load_weights(head, folder / "model.safetensors")
    except MeshFlowError as error:
        raise MeshFlowError(f"Cannot load the image model in {str(folder)!r}: {error}") from error
    return head.float()


def _head_config(config: dict[str, Any]) -> HeadConfig:
    if config.get("family") != FAMILY:
        raise MeshFlowError(f"its family is not {FAMILY!r}.")
    try:
        return HeadConfig(**config.get("model", {}))
    except TypeError as error:
        raise MeshFlowError(f"config.json: {first_line(error)}.") from error
