"""Loads a model folder: a config.json that names the model's family, and its weights."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..errors import MeshFlowError, first_line
from .anchored.model import AnchoredModel
from .proposal import Model

BUNDLED = Path(__file__).parent.parent / "bundled"
FORMAT_VERSION = 1

# Each builds a model from the config's "model" section and the weights file.
FAMILIES: dict[str, Callable[[Any, Path, torch.device, torch.dtype], Model]] = {
    "anchored": AnchoredModel.load,
}


def load_model(folder: Path, device: torch.device, precision: torch.dtype) -> Model:
    try:
        config = _read_config(folder / "config.json")
        load = FAMILIES[config["family"]]
        return load(config.get("model"), folder / "model.safetensors", device, precision)
    except MeshFlowError as error:
        raise MeshFlowError(f"Cannot load the model in {str(folder)!r}: {error}") from error


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise MeshFlowError(f"{path.name}: {first_line(error)}.") from error
    if not isinstance(config, dict) or type(version := config.get("format_version")) is not int:
        raise MeshFlowError(f"{path.name} has no format_version, so it is not a MeshFlow model.")
    if version != FORMAT_VERSION:
        raise MeshFlowError(
            f"its format version is {version}, and this MeshFlow reads version {FORMAT_VERSION}."
        )
    if str(config.get("family")) not in FAMILIES:
        raise MeshFlowError(f"its family, {config.get('family')!r}, is unknown.")
    return config
