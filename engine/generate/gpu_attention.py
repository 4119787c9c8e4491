"""Chooses the attention kernel for long sequences in half precision on a CUDA GPU."""

import sys
import time
from collections.abc import Callable
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

Kernel = Callable[[Tensor, Tensor, Tensor], Tensor]  # On (batch, heads, tokens, d) tensors

HOPPER = 9  # From this compute capability on, cuDNN's kernel is well ahead of PyTorch's others.
CUDNN_FIRST = [
    SDPBackend.CUDNN_ATTENTION,
    SDPBackend.FLASH_ATTENTION,
    SDPBackend.EFFICIENT_ATTENTION,
    SDPBackend.MATH,
]
CLEAR_WIN = 0.9  # A close race would make a seed's mesh depend on the machine's load.
TRIAL_HEADS, TRIAL_TOKENS, TRIALS = 16, 4096, 5


@cache
def fastest_attention(device: torch.device, dtype: torch.dtype, head_width: int) -> Kernel:
    is_recent = torch.cuda.get_device_capability(device)[0] >= HOPPER
    own: Kernel = _cudnn_first if is_recent else F.scaled_dot_product_attention
    if (flash := flash_attention()) is None:
        return own
    trial = torch.ones(1, TRIAL_TOKENS, TRIAL_HEADS, head_width, dtype=dtype, device=device)
    return faster_of(own, flash, trial.transpose(1, 2))


def flash_attention() -> Kernel | None:
    """The optional flash-attn package's kernel, if it is installed and safe in this process."""
    if "bpy" in sys.modules:  # It loads triton, which crashes Blender.
        return None
    try:
        from flash_attn import flash_attn_func
    except (ImportError, OSError, RuntimeError):  # Absent, or built for another PyTorch
        return None
    return lambda *inputs: flash_attn_func(*(x.transpose(1, 2) for x in inputs)).transpose(1, 2)


def faster_of(usual: Kernel, rival: Kernel, trial: Tensor) -> Kernel:
    def seconds(kernel: Kernel) -> float:
        start = time.perf_counter()
        kernel(trial, trial, trial)[0, 0, 0, 0].item()  # Waits for the device.
        return time.perf_counter() - start

    to_beat = CLEAR_WIN * min(seconds(usual) for _ in range(TRIALS))
    try:
        return rival if min(seconds(rival) for _ in range(TRIALS)) < to_beat else usual
    except RuntimeError:  # It does not support this GPU or head width.
        return usual


def _cudnn_first(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    with sdpa_kernel(CUDNN_FIRST, set_priority=True):
        return F.scaled_dot_product_attention(query, key, value)
