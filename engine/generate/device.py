"""Chooses where, and in what precision, a network runs."""

import re

import torch

from ..errors import MeshFlowError
from ..limits import DEVICES

PRECISION_NAMES = {torch.float32: "fp32", torch.float16: "fp16", torch.bfloat16: "bf16"}


def choose_device(name: str) -> torch.device:
    """`name` is auto, cpu, cuda, cuda:N or mps."""
    gpus, has_mps = torch.cuda.device_count(), torch.backends.mps.is_available()
    name = name.lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if has_mps else "cpu"
    if match := re.fullmatch(r"cuda(?::([0-9]+))?", name):
        index = int(match[1] or 0)
        if not torch.cuda.is_available() or index >= gpus:
            raise MeshFlowError(f"Device {name} is not available: PyTorch finds {gpus} CUDA GPUs.")
        return torch.device("cuda", index)
    if name not in DEVICES:
        raise MeshFlowError(f"Unknown device {name!r}. Use one of {', '.join(DEVICES)} or cuda:N.")
    if name == "mps" and not has_mps:
        raise MeshFlowError("Device mps is not available: PyTorch finds no Apple GPU.")
    return torch.device(name)


def choose_precision(device: torch.device) -> torch.dtype:
    if device.type != "cpu":
        return torch.float16
    # Without native instructions bf16 is emulated, and far slower than fp32.
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def has_bf16(device: torch.device) -> bool:
    """Whether training there gains from bf16, which unlike fp16 needs no scaling of the loss."""
    return device.type == "cuda" or choose_precision(device) == torch.bfloat16


def describe(device: torch.device, precision: torch.dtype) -> str:
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    else:
        name = {"cpu": "CPU", "mps": "Apple GPU"}[device.type]
    return f"{name} ({PRECISION_NAMES[precision]})"
