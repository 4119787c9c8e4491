"""Everything that a killed run needs to go on, in one file that holds numbers only."""

from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from ..errors import MeshFlowError, first_line
from ..files.write import write_atomically
from .optimiser import Optimiser

CHECKPOINT = "checkpoint.safetensors"


class Position(NamedTuple):
    step: int = 0
    seconds: float = 0


def save_checkpoint(folder: Path, network: nn.Module, optimiser: Optimiser, at: Position) -> None:
    tensors = {"position": torch.tensor(at, dtype=torch.float64)}
    for part, state in (("network", network.state_dict()), ("optimiser", optimiser.state())):
        tensors |= {f"{part}.{name}": value.cpu().contiguous() for name, value in state.items()}
    write_atomically(folder / CHECKPOINT, save(tensors))


def load_checkpoint(folder: Path, network: nn.Module, optimiser: Optimiser) -> Position:
    path = folder / CHECKPOINT
    if not path.exists():
        return Position()
    try:
        tensors = load(path.read_bytes())
        network.load_state_dict(_part(tensors, "network."))
        optimiser.restore(_part(tensors, "optimiser."))
        step, seconds = tensors["position"].tolist()
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise MeshFlowError(
            f"Cannot resume from {str(path)!r}: it is damaged, or belongs to another kind of run "
            f"({first_line(error).rstrip(':')}). Choose another output folder."
        ) from error
    return Position(int(step), seconds)


def _part(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): value for k, value in tensors.items() if k.startswith(prefix)}
