"""Loads DINOv2 or DINOv3 from a folder in the layout of `transformers`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from ...errors import MeshFlowError, first_line
from .config import DinoConfig, read_config
from .dino import Dino

# The two versions' names for the same things, and DINOv3's as later `transformers` keep them.
ALIASES = {
    r"^(encoder|model)\.layer\.": "layer.",
    r"\.projection\.": ".",
    r"\.attention\.(q|k|v)(uery|ey|alue)\.": r".\1_proj.",
    r"\.output\.dense\.": ".o_proj.",
    r"\.fc1\.": ".up_proj.",
    r"\.fc2\.": ".down_proj.",
}
UNUSED = re.compile(r"embeddings\.mask_token|(layer)?norm\.(weight|bias)")
# A branch's last product is made this much smaller, and its layer scale this much larger, so that
# it cannot overflow fp16 on its way to the outsized tokens. A power of two changes no digits.
HEADROOM = 32


def load_dino(folder: Path, device: torch.device, precision: torch.dtype) -> Dino:
    """A frozen network, from the config.json and model.safetensors in `folder`."""
    try:
        config = read_config(folder / "config.json")
        with safe_open(folder / "model.safetensors", "pt") as file:
            stored = _Stored(file)
            # One at a time, and copied, so that the file is not kept mapped.
            weights = {
                name: tensor.to(device, copy=True)
                for name, tensor in _weights(stored, config, precision)
            }
            stored.check_all_taken()
    except (OSError, SafetensorError) as error:
        raise _refusal(folder, f"model.safetensors: {first_line(error)}.") from error
    except MeshFlowError as error:
        raise _refusal(folder, str(error)) from error
    with torch.device("meta"):
        dino = Dino(config)
    dino.load_state_dict(weights, assign=True)
    return dino.requires_grad_(False).eval()


def _refusal(folder: Path, reason: str) -> MeshFlowError:
    return MeshFlowError(f"Cannot load the DINO model in {str(folder)!r}: {reason}")


class _Stored:
    """An open file's tensors, under DINOv3's names."""

    def __init__(self, file: Any) -> None:
        self.file, self.names = file, {}
        for original in file.keys():  # noqa: SIM118 (it is not iterable)
            name = original
            for pattern, replacement in ALIASES.items():
                name = re.sub(pattern, replacement, name)
            self.names[name] = original

    def take(self, name: str, *shape: int) -> Tensor:
        if name not in self.names:
            raise MeshFlowError(f"model.safetensors lacks the tensor {name!r}.")
        tensor = self.file.get_tensor(original := self.names.pop(name))
        if tensor.shape != shape or not tensor.is_floating_point():
            raise MeshFlowError(
                f"tensor {original!r} is {tensor.dtype} {list(tensor.shape)}, "
                f"but the config calls for floats {list(shape)}."
            )
        return tensor.float()

    def check_all_taken(self) -> None:
        if left := [name for name in self.names.values() if not UNUSED.fullmatch(name)]:
            raise MeshFlowError(f"model.safetensors has an unexpected tensor {left[0]!r}.")


def _weights(
    stored: _Stored, config: DinoConfig, precision: torch.dtype
) -> Iterator[tuple[str, Tensor]]:
    width, size, side = config.width, config.patch_size, config.table_side
    kernel = stored.take("embeddings.patch_embeddings.weight", width, 3, size, size)
    yield "embed.weight", kernel.flatten(1)
    yield "embed.bias", stored.take("embeddings.patch_embeddings.bias", width)
    class_token = stored.take("embeddings.cls_token", 1, 1, width)
    if config.version == 2:
        table = stored.take("embeddings.position_embeddings", 1, 1 + side**2, width)
        yield "prefix", class_token + table[:, :1]
        yield "position_table", table[:, 1:].mT.unflatten(2, (side, side)).contiguous()
    else:
        registers = stored.take("embeddings.register_tokens", 1, config.registers, width)
        yield "prefix", torch.cat([class_token, registers], 1)
    for layer in range(config.layers):
        for name, tensor in _block(stored, f"layer.{layer}", config, precision):
            yield f"blocks.{layer}.{name}", tensor


def _block(
    stored: _Stored, layer: str, config: DinoConfig, precision: torch.dtype
) -> Iterator[tuple[str, Tensor]]:
    width, hidden = config.width, config.mlp_width
    for number, branch in ((1, "attention"), (2, "mlp")):
        for part in ("weight", "bias"):
            yield f"{branch}_norm.{part}", stored.take(f"{layer}.norm{number}.{part}", width)
        scale = stored.take(f"{layer}.layer_scale{number}.lambda1", width)
        yield f"{branch}_scale", scale * HEADROOM

    weights, biases = [], []
    for role in ("query", "key", "value"):
        name = f"{layer}.attention.{role[0]}_proj"
        weights.append(stored.take(f"{name}.weight", width, width))
        has_bias = role in config.biased
        biases.append(stored.take(f"{name}.bias", width) if has_bias else torch.zeros(width))
    yield "qkv.weight", torch.cat(weights).to(precision)
    yield "qkv.bias", torch.cat(biases).to(precision)

    for ours, theirs, outputs, inputs, divisor in (
        ("attention_out", "attention.o_proj", width, width, HEADROOM),
        ("mlp_in", "mlp.up_proj", hidden, width, 1),
        ("mlp_out", "mlp.down_proj", width, hidden, HEADROOM),
    ):
        for part, shape in (("weight", (outputs, inputs)), ("bias", (outputs,))):
            tensor = stored.take(f"{layer}.{theirs}.{part}", *shape)
            yield f"{ours}.{part}", (tensor / divisor).to(precision)
