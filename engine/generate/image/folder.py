"""Loads an image head's folder: config.json and model.safetensors."""

import json
from pathlib import Path

import torch

from ...errors import MeshFlowError, first_line
from ..vision import Dino
from ..weights import load_weights
from .config import FAMILY, FORMAT_VERSION, HeadConfig
from .network import Head


def load_head(folder: Path, dino: Dino) -> Head:
    """In fp32, on the CPU."""
    try:
        config = _read_config(folder / "config.json")
        if config.dino_width != dino.width:
            raise MeshFlowError(f"it needs a DINO of width {config.dino_width}, not {dino.width}.")
        with torch.device("meta"):
            head = Head(config)
        load_weights(head, folder / "model.safetensors")
    except MeshFlowError as error:
        raise MeshFlowError(f"Cannot load the image model in {str(folder)!r}: {error}") from error
    return head.float()


def _read_config(path: Path) -> HeadConfig:
    try:
        config = json.loads(path.read_bytes())
        if not isinstance(config, dict) or config.get("family") != FAMILY:
            raise ValueError(f"its family is not {FAMILY!r}")
        if config.get("format_version") != FORMAT_VERSION:
            raise ValueError(f"its format version is not {FORMAT_VERSION}")
        return HeadConfig(**config.get("model", {}))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise MeshFlowError(f"{path.name}: {first_line(error).rstrip('.')}.") from error
