"""A paper model in our own folder format: config.json and model.safetensors."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file

from ...errors import MeshFlowError, first_line
from ..card import FORMAT_VERSION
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
    """In fp16 wherever a GPU runs it so. Each file appears whole, and the config last."""
    weights = {}
    for key, tensor in network.state_dict().items():
        dtype = torch.float16 if REDUCED.search(key) else torch.float32
        weights[key] = tensor.to("cpu", dtype).contiguous()
        if not torch.stack(weights[key].aminmax()).isfinite().all():
            raise MeshFlowError(f"Tensor {key!r} has values that are not finite as {dtype}.")
    config = {"format_version": FORMAT_VERSION, "family": "paper", "name": name, "licence": licence}
    text = json.dumps(config | {"model": asdict(network.config)}, indent=2)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Streamed to a file, since gigabytes should not be held in memory a second time.
        with TemporaryDirectory(".partial", ".", folder) as scratch:
            files = Path(scratch, "model.safetensors"), Path(scratch, "config.json")
            save_file(weights, files[0])
            files[1].write_text(text + "\n")
            shutil.copymode(files[1], files[0])  # Some versions of safetensors make it private.
            for file in files:
                file.replace(folder / file.name)
    except (OSError, SafetensorError) as error:
        raise MeshFlowError(f"Cannot write {str(folder)!r}: {first_line(error)}.") from error
