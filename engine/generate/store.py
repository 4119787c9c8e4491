"""Writes a model folder."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file

from ..errors import MeshFlowError, first_line
from .card import FORMAT_VERSION
from .weights import Weights


def write_model(folder: Path, weights: Weights, family: str, **config: Any) -> None:
    """Each file appears whole, and the config last."""
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in weights.items()}
    for name, tensor in stored.items():
        if not torch.stack(tensor.aminmax()).isfinite().all():
            raise MeshFlowError(
                f"Tensor {name!r} has values that are not finite as {tensor.dtype}."
            )
    text = json.dumps({"format_version": FORMAT_VERSION, "family": family, **config}, indent=2)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Streamed to a file, since gigabytes should not be held in memory a second time.
        with TemporaryDirectory(".partial", ".", folder) as scratch:
            files = Path(scratch, "model.safetensors"), Path(scratch, "config.json")
            save_file(stored, files[0])
            files[1].write_text(text + "\n")
            shutil.copymode(files[1], files[0])  # Some versions of safetensors make it private.
            for file in files:
                file.replace(folder / file.name)
    except (OSError, SafetensorError) as error:
        raise MeshFlowError(f"Cannot write {str(folder)!r}: {first_line(error)}.") from error
