"""Attention and rotary positions, by the fastest route for the device and precision."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .gpu_attention import fastest_attention

QUERY_CHUNK, MOST_SCORES = 1024, 2**22  # Bound the memory of unfused attention.
SAFE_POWER = 100  # Of two. The range of bf16 ends at 127.
LONG = 2048  # With fewer queries, choosing a kernel costs more than it saves.


def attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None) -> Tensor:
    """softmax(q·kᵀ / √d + bias)·v, on (batch, heads, tokens, d) tensors. Each key has one bias."""
    if query.device.type == "cpu" and query.dtype == torch.bfloat16:
        # The fused CPU kernel gains nothing from bf16, while plain matrix products do.
        size = max(1, MOST_SCORES // (query.shape[2] * key.shape[2]))
        groups = zip(*(x.flatten(0, 1).split(size) for x in (query, key, value)), strict=True)
        mixed = [
            _attend_unfused(rows, keys, values, bias).flatten(0, 1)
            for queries, keys, values in groups
            for rows in queries.split(QUERY_CHUNK if size == 1 else query.shape[2], 1)
        ]
        return torch.cat(mixed).view(query.shape)
    if bias is not None:
        return F.scaled_dot_product_attention(query, key, value, bias.to(query.dtype)[None])
    is_inference = not (torch.compiler.is_compiling() or torch.is_grad_enabled())
    if is_inference and query.is_cuda and query.dtype != torch.float32 and query.shape[2] >= LONG:
        return fastest_attention(query.device, query.dtype, query.shape[3])(query, key, value)
    return F.scaled_dot_product_attention(query, key, value)


def _attend_unfused(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Tensor:
    def logits(factor: float) -> Tensor:
        start, beta = (query.new_empty(()), 0.0) if bias is None else (bias.to(query.dtype), factor)
        return torch.baddbmm(start, query, key.mT, beta=beta, alpha=factor / key.shape[-1] ** 0.5)

    # Softmax takes twice as long as bare powers, to guard against an overflow that is rare.
    weights = logits(1 / math.log(2)).exp2_()
    total = weights.sum(-1, keepdim=True)
    if total.log2().abs().max() < SAFE_POWER:
        return weights @ value / total
    return logits(1).softmax(-1) @ value


class Rotary:
    """Turns channels i and i + d/2 of a vector together, by angle i."""

    def __init__(self, angles: Tensor) -> None:
        cos, sin = angles.cos(), angles.sin()
        self.cos, self.sin = torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)

    def __call__(self, x: Tensor) -> Tensor:
        return torch.addcmul(x * self.cos, x.roll(x.shape[-1] // 2, -1), self.sin)
