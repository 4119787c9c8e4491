"""A paper model in our own folder format: config.json and model.safetensors."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from ..store import write_model
from ..weights import copy_weights, read_weights
from .config import PaperConfig, parse
from .network import REDUCED, PaperNetwork


def load_network(
    sizes: Any, weights: Path, device: torch.device, precision: torch.dtype
) -> PaperNetwork:
    network = PaperNetwork.outline(parse(PaperConfig, sizes))
    stored = read_weights(network, weights)
    network.allocate(device, precision)
    copy_weights(network.state_dict(), stored)
    return network


def save_network(network: PaperNetwork, folder: Path, name: str, licence: str) -> None:
    """In fp16 wherever a GPU runs it so."""
    weights = {
        key: tensor.to("cpu", torch.float16 if REDUCED.search(key) else torch.float32)
        for key, tensor in network.state_dict().items()
    }
    write_model(folder, weights, "paper", name=name, licence=licence, model=asdict(network.config))
