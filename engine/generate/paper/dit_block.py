"""One block of the flow transformer, arranged to pass over its tokens as few times as it can."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .config import DitConfig
from .layers import CrossAttention, FeedForward, Linear, Norm, SelfAttention

EPSILON = 1e-6


class Terms(NamedTuple):
    """A block's modulation: (b, 1, ·) tensors, or vectors if the whole batch has one time.

    A gain is a norm's weight with the scale folded in. A bias is the next layer's, with the shift.
    """

    attention_gain: Tensor
    attention_bias: Tensor
    attention_gate: Tensor
    cross_gate: Tensor
    feed_gain: Tensor
    feed_bias: Tensor
    feed_gate: Tensor


class Context(NamedTuple):
    """What cross-attention reads: tokens' keys and values, its result for zero tokens, or both."""

    keys: Tensor | None = None
    values: Tensor | None = None
    blank: Tensor | None = None


class Skip(nn.Module):
    """Joins the stream with that of the mirror-image block."""

    def __init__(self, config: DitConfig) -> None:
        super().__init__()
        self.join = Linear(2 * config.width, config.width)
        self.gate = nn.Parameter(torch.zeros(1)) if config.gates_skips else None
        self.norm = Norm(config.norm, config.width, EPSILON)

    def forward(self, x: Tensor, earlier: Tensor) -> Tensor:
        joined = self.join(torch.cat([earlier, x.to(earlier.dtype)], -1)).to(x.dtype)
        return self.norm(joined if self.gate is None else torch.addcmul(joined, self.gate, x))


class Block(nn.Module):
    def __init__(self, config: DitConfig, has_skip: bool) -> None:
        super().__init__()
        width, shared = config.width, (config.heads, config.head_norm, EPSILON, config.qkv_bias)
        self.rotates_cross = config.rotates_cross
        self.skip = Skip(config) if has_skip else None
        self.modulation = Linear(width, 7 * width)
        self.attention_norm = Norm(config.norm, width, EPSILON)
        self.attention = SelfAttention(width, *shared)
        self.cross_norm = Norm(config.norm, width, EPSILON)
        self.cross = CrossAttention(width, config.context_width, *shared)
        self.feed_norm = Norm(config.norm, width, EPSILON)
        self.feed = FeedForward(width)

    def terms(self, embedding: Tensor) -> Terms:
        parts = self.modulation.exact(embedding).chunk(7, -1)

        def fold(norm: Norm, layer: Linear, shift: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
            gain, offset = norm.fold(scale, shift)
            return gain, layer.exact(offset).to(layer.weight.dtype)

        attention = fold(self.attention_norm, self.attention.qkv, *parts[:2])
        feed = fold(self.feed_norm, self.feed.up, *parts[3:5])
        return Terms(*attention, parts[2], parts[6], *feed, parts[5])

    def forward(self, x: Tensor, terms: Terms, context: Context, turns: Tensor | None) -> Tensor:
        normed = self.attention_norm.scaled(x, terms.attention_gain)
        mixed, out = self.attention(normed, terms.attention_bias, turns), self.attention.out
        if context.keys is None and context.blank is not None and terms.cross_gate.ndim == 1:
            # Gating the small weight matrix lets the constant cross-attention ride in its bias.
            bias = torch.addcmul(terms.cross_gate * context.blank, terms.attention_gate, out.bias)
            weight = out.weight * terms.attention_gate[:, None].to(mixed.dtype)
            x = x + F.linear(mixed, weight, bias.to(mixed.dtype))
        else:
            x = torch.addcmul(x, terms.attention_gate, out(mixed))
            x = self._cross(x, terms.cross_gate, context, turns if self.rotates_cross else None)
        fed = self.feed(self.feed_norm.scaled(x, terms.feed_gain), terms.feed_bias)
        return torch.addcmul(x, terms.feed_gate, fed)

    def _cross(self, x: Tensor, gate: Tensor, context: Context, turns: Tensor | None) -> Tensor:
        if context.blank is None:
            mixed = self.cross(self.cross_norm(x), context.keys, context.values, turns)
            return torch.addcmul(x, gate, self.cross.out(mixed))
        if context.keys is None:
            return x + gate * context.blank
        # Guidance. The branches are one row until the first block parts them here.
        seeing = self._cross(x[:1], gate, context._replace(blank=None), turns)
        return torch.cat([seeing, x[-1:] + gate * context.blank])
