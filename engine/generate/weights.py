"""Fills a network from a safetensors file, which holds numbers only and so cannot run code."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from ..errors import MeshFlowError, first_line


def load_weights(network: nn.Module, path: Path) -> None:
    """`network` may be on the meta device: its tensors are replaced, not copied into."""
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise MeshFlowError(f"{path.name}: {first_line(error)}.") from error
    expected = network.state_dict()
    if odd := sorted(expected.keys() ^ weights.keys()):
        problem = "lacks the" if odd[0] in expected else "has an unexpected"
        raise MeshFlowError(f"{path.name} {problem} tensor {odd[0]!r}.")
    for name, tensor in weights.items():
        if tensor.shape != expected[name].shape or not tensor.is_floating_point():
            raise MeshFlowError(
                f"tensor {name!r} is {tensor.dtype} {list(tensor.shape)}, "
                f"but the config calls for floats {list(expected[name].shape)}."
            )
    # Copies, so that the file is not kept mapped and can be replaced.
    network.load_state_dict({name: tensor.clone() for name, tensor in weights.items()}, assign=True)
