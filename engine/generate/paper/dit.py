"""The flow transformer. Whatever does not depend on the latents is computed apart, as data."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .config import PaperConfig
from .dit_block import EPSILON, Block, Context, Terms
from .layers import FeedForward, Linear, Norm
from .rope import rates, voxel_turns

TIME_SCALE = 1000


class Conditions(NamedTuple):
    """All that a step reads but the latents. Terms and context have a first axis for the blocks."""

    terms: Terms
    context: Context
    turns: Tensor | None


class DiT(nn.Module):
    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        self.config = dit = config.dit
        self.embed = Linear(config.channels, dit.width)
        if dit.learns_positions:
            self.positions = nn.Parameter(torch.zeros(1, config.vae.latents, dit.width))
        self.time = FeedForward(dit.width)
        if dit.takes_count:
            self.count = Linear(1, dit.width, bias=False)
        self.adapter = nn.Sequential()
        if dit.token_width != dit.context_width:
            self.adapter.append(Norm("rms", dit.token_width, 2**-23))
            self.adapter.append(Linear(dit.token_width, dit.context_width))
        self.middle = dit.depth // 2
        self.blocks = nn.ModuleList(
            Block(dit, has_skip=dit.skips and index > self.middle) for index in range(dit.depth)
        )
        self.norm = Norm(dit.norm, dit.width, EPSILON)
        self.out = Linear(dit.width, config.channels)

    def forward(
        self,
        latents: Tensor,
        time: Tensor,
        voxels: Tensor | None = None,
        tokens: Tensor | None = None,
        count: Tensor | None = None,
    ) -> Tensor:
        """The velocity of (b, n, channels) latents, at (b,) times from 1 (noise) to 0.

        `voxels` are (b, n, 3) indices, and `tokens` (b, m, token_width) features of an image or a
        cloud; None stands for zeros. `count` is (b,) vertices for each of the config's latents.
        """
        terms = self.terms(time[:, None], None if count is None else count[:, None])
        context = Context(blank=self.blank()) if tokens is None else self.read(tokens)
        return self.velocity(latents, Conditions(terms, context, self.turns(voxels)))

    def terms(self, time: Tensor, count: Tensor | None) -> Terms:
        """Every block's modulation at the given times, as (l, *time.shape, ·) tensors."""
        angles = TIME_SCALE * time[..., None] * rates(self.config.width // 2, time.device)
        embedding = torch.cat([angles.sin(), angles.cos()], -1)
        if self.config.takes_count:
            if count is None:
                raise ValueError("This model needs a vertex count.")
            embedding = embedding + self.count(count[..., None])
        embedding = F.silu(self.time(embedding))
        each = [block.terms(embedding) for block in self._blocks()]
        return Terms(*map(torch.stack, zip(*each, strict=True)))

    def read(self, tokens: Tensor) -> Context:
        context = self.adapter(tokens)
        keys, values = zip(*(block.cross.read(context) for block in self._blocks()), strict=True)
        return Context(torch.stack(keys), torch.stack(values))

    def blank(self) -> Tensor:
        """What each block's cross-attention gives for zero tokens: (l, w)."""
        token = self.adapter(torch.zeros(self.config.token_width, device=self.embed.weight.device))
        return torch.stack([block.cross.constant(token) for block in self._blocks()])

    def turns(self, voxels: Tensor | None) -> Tensor | None:
        if not self.config.rotates:
            return None
        if voxels is None:
            raise ValueError("This model needs voxels.")
        turns = voxel_turns(voxels, self.config.width // self.config.heads)
        return turns.to(self._blocks()[0].attention.qkv.weight.dtype)

    def velocity(self, latents: Tensor, conditions: Conditions) -> Tensor:
        """With both tokens and a blank in the context, one sample gives two velocities."""
        x = self.embed(latents).to(latents.dtype)  # Autocast must not halve the residual stream.
        if self.config.learns_positions:
            x = x + self.positions
        skips: dict[int, Tensor] = {}
        for index, block in enumerate(self._blocks()):
            if block.skip is not None:
                x = block.skip(x, skips.pop(index))
            terms = Terms(*(term[index] for term in conditions.terms))
            context = Context(
                *(part if part is None else part[index] for part in conditions.context)
            )
            x = block(x, terms, context, conditions.turns)
            reader = 2 * self.middle - index
            if self.config.skips and index < reader < len(self.blocks):
                skips[reader] = x.to(block.attention.qkv.weight.dtype)
        return self.out(self.norm(x))

    def _blocks(self) -> list[Block]:
        return [block for block in self.blocks if isinstance(block, Block)]
