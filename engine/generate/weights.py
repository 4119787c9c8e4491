"""Fills a network from a safetensors file, which holds numbers only and so cannot run code."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from ..errors import MeshFlowError, first_line

Weights = Mapping[str, Tensor]


def load_weights(network: nn.Module, path: Path) -> None:
    """`network` may be on the meta device: its tensors are replaced, not copied into."""
    weights = read_weights(network, path)
    # Copies, so that the file is not kept mapped and can be replaced.
    network.load_state_dict({name: tensor.clone() for name, tensor in weights.items()}, assign=True)


def read_weights(network: nn.Module, path: Path) -> Weights:
    """The file's tensors, memory-mapped, if they are exactly those that the network has."""
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise MeshFlowError(f"{path.name}: {first_line(error)}.") from error
    check_weights(network.state_dict(), weights, path.name)
    return weights


def check_weights(expected: Weights, weights: Weights, file_name: str) -> None:
    if odd := sorted(expected.keys() ^ weights.keys()):
        problem = "lacks the" if odd[0] in expected else "has an unexpected"
        raise MeshFlowError(f"{file_name} {problem} tensor {odd[0][:200]!r}.")
    for name, tensor in weights.items():
        if tensor.shape != expected[name].shape or not tensor.is_floating_point():
            raise MeshFlowError(
                f"tensor {name!r} is {tensor.dtype} {list(tensor.shape)}, "
                f"but the config calls for floats {list(expected[name].shape)}."
            )


def copy_weights(targets: Weights, weights: Weights) -> None:
    """One at a time, and rounded on the host, so that loading takes no extra memory on a GPU."""
    for name, target in targets.items():
        target.copy_(weights[name].detach().to(target.dtype))
