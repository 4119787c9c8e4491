"""Reads and writes an image model's folder: the head, with the sculptor in a folder of its own."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import torch

from ...errors import MeshFlowError, first_line
from ..card import BUNDLED, read_config
from ..store import write_model
from ..vision import Dino
from ..weights import load_weights
from .config import HEAD_FAMILY, SCULPTOR_FAMILY, HeadConfig, SculptorConfig
from .head import Head
from .sculptor import Sculptor

BUNDLED_IMAGE, SCULPTOR_FOLDER = BUNDLED / "image", "sculptor"
Network = TypeVar("Network", Head, Sculptor)


def load_head(folder: Path, dino: Dino) -> Head:
    """In fp32, on the CPU."""
    return _load(folder, dino, HEAD_FAMILY, lambda sizes: Head(HeadConfig(**sizes)))


def has_sculptor(folder: Path) -> bool:
    return (folder / SCULPTOR_FOLDER).exists()


def load_sculptor(folder: Path, dino: Dino) -> Sculptor:
    place = folder / SCULPTOR_FOLDER
    return _load(place, dino, SCULPTOR_FAMILY, lambda sizes: Sculptor(SculptorConfig(**sizes)))


def save_networks(folder: Path, head: Head, sculptor: Sculptor) -> None:
    for place, network, family in (
        (folder / SCULPTOR_FOLDER, sculptor, SCULPTOR_FAMILY),
        (folder, head, HEAD_FAMILY),
    ):
        weights = {name: value.half() for name, value in network.state_dict().items()}
        write_model(place, weights, family, model=asdict(network.config))


def _load(folder: Path, dino: Dino, family: str, build: Callable[[Any], Network]) -> Network:
    try:
        config = read_config(folder)
        if config.get("family") != family:
            raise MeshFlowError(f"its family is not {family!r}.")
        try:
            with torch.device("meta"):
                network = build(config.get("model", {}))
        except TypeError as error:
            raise MeshFlowError(f"config.json: {first_line(error)}.") from error
        if (width := network.config.dino_width) != dino.width:
            raise MeshFlowError(f"it needs a DINO of width {width}, not {dino.width}.")
        load_weights(network, folder / "model.safetensors")
    except MeshFlowError as error:
        raise MeshFlowError(f"Cannot load the image model in {str(folder)!r}: {error}") from error
    return network.float()
