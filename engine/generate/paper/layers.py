"""The layers that the VAE and the flow transformer share.

Each takes batches and is differentiable. A layer's weights may wait in the host's memory: they
are then brought to the input's device for the one use.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..attention import attend
from .config import HeadNormKind
from .rope import rotate

EXPANSION = 4


def like(weights: Tensor, x: Tensor) -> Tensor:
    """Moved first and widened afterwards, so that half precision is what travels."""
    return weights.to(x.device).to(x.dtype)


class Linear(nn.Linear):
    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        """In the weights' precision. A given `bias` replaces its own, and may vary by sample."""
        x = x.to(self.weight.dtype)
        if bias is None:
            return self.exact(x)
        if bias.ndim > 1:
            return F.linear(x, like(self.weight, x)) + bias
        return F.linear(x, like(self.weight, x), bias)

    def exact(self, x: Tensor) -> Tensor:
        """In the input's precision."""
        return F.linear(x, like(self.weight, x), None if self.bias is None else like(self.bias, x))


class Norm(nn.Module):
    """RMSNorm, LayerNorm or nothing."""

    def __init__(self, kind: HeadNormKind, width: int, epsilon: float) -> None:
        super().__init__()
        self.kind, self.shape, self.epsilon = kind, (width,), epsilon
        if kind != "none":
            self.weight = nn.Parameter(torch.ones(width))
        if kind == "layer":
            self.bias = nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        if self.kind == "none":
            return x
        bias = like(self.bias, x) if self.kind == "layer" else None
        return self._normalise(x, like(self.weight, x), bias)

    def fold(self, scale: Tensor, shift: Tensor) -> tuple[Tensor, Tensor]:
        """The gain and offset with which self(x)·(1 + scale) + shift = scaled(x, gain) + offset."""
        if self.kind == "layer":
            shift = shift + like(self.bias, scale) * (1 + scale)
        return like(self.weight, scale) * (1 + scale), shift

    def scaled(self, x: Tensor, gain: Tensor) -> Tensor:
        """With `gain` for its own weight and bias. One for the whole batch costs no extra pass."""
        return self._normalise(x, gain) if gain.ndim == 1 else self._normalise(x) * gain

    def rotated(self, x: Tensor, turns: Tensor | None) -> Tensor:
        """Normalises (b, n, heads, d) queries or keys, and gives them their positions."""
        if turns is None:
            return self(x)
        if self.kind != "rms":
            return rotate(self(x), turns)
        # The fused norm would copy x, then spend a whole block of GPU threads on each short row.
        width = x.shape[-1]
        size = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
        size = torch.hypot(size, size.new_full((), (width * self.epsilon) ** 0.5))
        return rotate(x / size, turns, like(self.weight, x) * width**0.5)

    def _normalise(
        self, x: Tensor, gain: Tensor | None = None, bias: Tensor | None = None
    ) -> Tensor:
        if self.kind == "rms":
            return F.rms_norm(x, self.shape, gain, self.epsilon)
        return F.layer_norm(x, self.shape, gain, bias, self.epsilon)


class Attention(nn.Module):
    """What self- and cross-attention have in common. Neither applies `out`: its caller does."""

    def __init__(self, width: int, heads: int, head_norm: HeadNormKind, epsilon: float) -> None:
        super().__init__()
        self.heads = (heads, width // heads)
        self.query_norm = Norm(head_norm, width // heads, epsilon)
        self.key_norm = Norm(head_norm, width // heads, epsilon)
        self.out = Linear(width, width)

    def mix(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """From (b, tokens, heads, d) to (b, n, w). On a GPU, the transposes copy nothing."""
        mixed = attend(*(x.to(value.dtype).transpose(1, 2) for x in (query, key, value)))
        return mixed.transpose(1, 2).flatten(2)


class SelfAttention(Attention):
    def __init__(
        self, width: int, heads: int, head_norm: HeadNormKind, epsilon: float, bias: bool = False
    ) -> None:
        super().__init__(width, heads, head_norm, epsilon)
        self.qkv = Linear(width, 3 * width, bias)

    def forward(self, x: Tensor, bias: Tensor | None = None, turns: Tensor | None = None) -> Tensor:
        query, key, value = self.qkv(x, bias).unflatten(-1, (3, *self.heads)).unbind(2)
        query, key = self.query_norm.rotated(query, turns), self.key_norm.rotated(key, turns)
        return self.mix(query, key, value)


class CrossAttention(Attention):
    def __init__(
        self,
        width: int,
        context_width: int,
        heads: int,
        head_norm: HeadNormKind,
        epsilon: float,
        bias: bool = False,
    ) -> None:
        super().__init__(width, heads, head_norm, epsilon)
        self.q = Linear(width, width, bias)
        self.kv = Linear(context_width, 2 * width, bias)

    def read(self, context: Tensor) -> tuple[Tensor, Tensor]:
        """The (b, m, heads, d) keys and values of some tokens."""
        key, value = self.kv(context).unflatten(-1, (2, *self.heads)).unbind(2)
        return self.key_norm(key), value

    def constant(self, token: Tensor) -> Tensor:
        """The result, after `out`, when every token is this one: the queries cannot matter."""
        return self.out.exact(self.kv.exact(token).chunk(2, -1)[1])

    def forward(self, x: Tensor, key: Tensor, value: Tensor, turns: Tensor | None = None) -> Tensor:
        query = self.q(x).unflatten(-1, self.heads)
        return self.mix(self.query_norm.rotated(query, turns), key, value)


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = Linear(width, EXPANSION * width)
        self.down = Linear(EXPANSION * width, width)

    def forward(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        return self.down(F.gelu(self.up(x, bias)))
