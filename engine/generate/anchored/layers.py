"""The transformer that the cloud encoder, the flow and the decoder each have one of."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..attention import Rotary, attend
from ..windows import FEWEST_TOKENS, Windows
from .config import AnchoredConfig

KEY_GAIN = 1.5


class Linear(nn.Linear):
    """Works in its weights' precision, whatever its input's."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.to(self.weight.dtype))


def mlp(*sizes: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(sizes) for layer in (Linear(*pair), nn.GELU())]
    return nn.Sequential(*layers[:-1])


def rms_norm(x: Tensor) -> Tensor:
    if x.device.type != "cpu":
        return F.rms_norm(x.float(), x.shape[-1:], eps=1e-6)
    # On a CPU that is not one kernel, and makes a full-sized square first.
    length = torch.linalg.vector_norm(x.float(), dim=-1, keepdim=True)
    return x * (length.square() / x.shape[-1] + 1e-6).rsqrt()


class Waves(nn.Module):
    """Fixed 3D wave vectors, in radians per slot spacing, that encode positions."""

    vectors: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.empty(3, count))

    def phases(self, position: Tensor) -> Tensor:
        # Not a matrix product, which TF32 or autocast would round too coarsely for an angle.
        x, y, z = position.split(1, -1)
        return (x * self.vectors[0]).addcmul(y, self.vectors[1]).addcmul(z, self.vectors[2])

    def forward(self, position: Tensor) -> Tensor:
        phases = self.phases(position)
        return torch.cat([phases.sin(), phases.cos()], -1)


class Block(nn.Module):
    """Attention and a feed-forward layer. Only their matrix products use reduced precision."""

    def __init__(self, config: AnchoredConfig) -> None:
        super().__init__()
        width, heads = config.width, (config.heads, config.head_width)
        self.qkv = Linear(width, 3 * width, bias=False)
        self.out = Linear(width, width, bias=False)
        self.up = Linear(width, config.feed_forward_width, bias=False)
        self.down = Linear(config.feed_forward_width, width, bias=False)
        self.modulation = nn.Parameter(torch.empty(6, width))
        self.query_gain = nn.Parameter(torch.empty(heads))
        self.locality = nn.Parameter(torch.empty(heads))  # In q and k both: favours near slots.

    def forward(
        self, x: Tensor, modulation: Tensor, rotary: Rotary, windows: Windows | None
    ) -> Tensor:
        terms = (modulation + self.modulation)[:, :, None].unbind(1)
        for layer, (scale, shift, gate) in (
            (lambda h: self._attention(h, rotary, windows), terms[:3]),
            (self._feed_forward, terms[3:]),
        ):
            h = torch.addcmul(shift, rms_norm(x), 1 + scale)
            x = torch.addcmul(x, 1 + gate, layer(h).float())
        return x

    def _attention(self, h: Tensor, rotary: Rotary, windows: Windows | None) -> Tensor:
        q, k, v = self.qkv(h).unflatten(-1, (3, *self.locality.shape)).unbind(2)
        q = rotary(rms_norm(q + self.locality) * self.query_gain).to(v.dtype)
        k = rotary(rms_norm(k + self.locality) * KEY_GAIN).to(v.dtype)
        if windows is not None:
            return self.out(windows.attend(q, k, v).flatten(2))
        mixed = attend(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2))
        return self.out(mixed.transpose(1, 2).flatten(2))

    def _feed_forward(self, h: Tensor) -> Tensor:
        return self.down(F.gelu(self.up(h)))


class Transformer(nn.Module):
    def __init__(self, config: AnchoredConfig, depth: int, condition_width: int) -> None:
        super().__init__()
        self.heads = config.heads
        self.blocks = nn.ModuleList(Block(config) for _ in range(depth))
        self.modulation = mlp(condition_width, config.modulation_width, 6 * config.width)
        self.waves = Waves(config.width // 2)

    def forward(self, x: Tensor, condition: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """Half of the heads place the (b, s, w) tokens at `first`, and half at `second`."""
        at_first = self.waves.phases(first).chunk(2, -1)[0]
        at_second = self.waves.phases(second).chunk(2, -1)[1]
        rotary = Rotary(torch.cat([at_first, at_second], -1).unflatten(-1, (self.heads, -1)))
        x, modulation = x.float(), self.modulation(condition).float().unflatten(-1, (6, -1))
        windows = Windows(first) if x.shape[1] > FEWEST_TOKENS else None
        for block in self.blocks:
            x = block(x, modulation, rotary, windows)
        return rms_norm(x)
