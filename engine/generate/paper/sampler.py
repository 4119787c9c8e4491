"""The sampling loop, with everything that is the same at each step taken out of it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from ..flow import integrate
from .config import PaperConfig
from .dit import Conditions, DiT
from .dit_block import Context, Terms
from .replay import Inputs, Replay

Time = TypeVar("Time", float, Tensor)


def shifted(time: Time, shift: float) -> Time:
    """A shift above 1 moves times towards the noise."""
    return shift * time / (1 + (shift - 1) * time)


def schedule(config: PaperConfig) -> list[float]:
    """The times, from 1 down. The last is shifted twice and stops short of 0, as published."""
    even = np.linspace(1, shifted(1 / config.training_steps, config.shift), config.steps + 1)
    return [shifted(float(time), config.shift) for time in even]


class Sampler:
    """For a network whose weights no longer change: what it derives from them is kept."""

    def __init__(self, dit: DiT, config: PaperConfig, use_graph: bool = True) -> None:
        self.dit, self.config, self.times = dit, config, schedule(config)
        self.device = dit.embed.weight.device
        self.step: Callable[[Inputs], Tensor] = partial(_step, dit)
        if use_graph and self.device.type == "cuda":
            self.step = Replay(self.step, self.device)
        self.lock = threading.Lock()
        self.prepared: tuple[int | None, Terms, Tensor] | None = None

    @torch.inference_mode()
    def __call__(
        self,
        noise: Tensor,
        voxels: Tensor,
        tokens: Tensor | None = None,
        count: int | None = None,
        after_step: Callable[[int], None] = lambda done: None,
    ) -> Tensor:
        """From (1, n, channels) noise to latents of unit scale. It never reads from the device."""
        with self.lock:
            return integrate(self.field(voxels, tokens, count), noise, self.times, after_step)

    def field(
        self, voxels: Tensor, tokens: Tensor | None, count: int | None
    ) -> Callable[[Tensor, float], Tensor]:
        """The guided velocity, at any of the schedule's times but the last."""
        terms, blank = self._prepare(count)
        turns, guidance = self.dit.turns(voxels), self.config.guidance
        context = Context(blank=blank)  # Without an image the two branches are equal.
        if tokens is not None:
            context = self.dit.read(tokens)._replace(blank=None if guidance == 1 else blank)

        def velocity(latents: Tensor, time: float) -> Tensor:
            now = self.times.index(time)
            found = self.step([latents, turns, *context, *(term[:, now] for term in terms)])
            return found if len(found) == 1 else torch.lerp(found[1:], found[:1], guidance)

        return velocity

    def _prepare(self, count: int | None) -> tuple[Terms, Tensor]:
        """Every step's modulation, and the constant cross-attention."""
        count = (count or self.config.usual_count) if self.config.dit.takes_count else None
        if self.prepared is None or self.prepared[0] != count:
            times = torch.tensor(self.times[:-1], device=self.device)
            share = torch.full_like(times, count / self.config.vae.latents) if count else None
            self.prepared = count, self.dit.terms(times, share), self.dit.blank()
        return self.prepared[1:]


def _step(dit: DiT, inputs: Inputs) -> Tensor:
    latents, turns, keys, values, blank, *terms = inputs
    conditions = Conditions(Terms(*cast(list[Tensor], terms)), Context(keys, values, blank), turns)
    return dit.velocity(cast(Tensor, latents), conditions)
