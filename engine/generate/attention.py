"""Attention and rotary positions, by the fastest route for the device and precision."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .gpu_attention import fastest_attention

QUERY_CHUNK = 1024  # Bounds the memory of unfused attention.
LONG = 2048  # With fewer queries, choosing a kernel costs more than it saves.


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """softmax(q·kᵀ / √d)·v, on (batch, heads, tokens, d) tensors."""
    if query.device.type == "cpu" and query.dtype == torch.bfloat16:
        # The fused CPU kernel gains nothing from bf16, while plain matrix products do.
        heads = zip(query.flatten(0, 1), key.flatten(0, 1), value.flatten(0, 1), strict=True)
        return torch.stack([_attend_head(*head) for head in heads]).view(query.shape)
    is_inference = not (torch.compiler.is_compiling() or torch.is_grad_enabled())
    if is_inference and query.is_cuda and query.dtype != torch.float32 and query.shape[2] >= LONG:
        return fastest_attention(query.device, query.dtype, query.shape[3])(query, key, value)
    return F.scaled_dot_product_attention(query, key, value)


def _attend_head(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    chunks = (query * query.shape[-1] ** -0.5).split(QUERY_CHUNK)
    return torch.cat([(chunk @ key.T).softmax(-1) @ value for chunk in chunks])


class Rotary:
    """Turns channels i and i + d/2 of a vector together, by angle i."""

    def __init__(self, angles: Tensor) -> None:
        cos, sin = angles.cos(), angles.sin()
        self.cos, self.sin = torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)

    def __call__(self, x: Tensor) -> Tensor:
        return torch.addcmul(x * self.cos, x.roll(x.shape[-1] // 2, -1), self.sin)
