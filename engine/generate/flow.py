"""Rectified flow: x_t = (1 - t)·data + t·noise, so time runs from 1 (noise) down to 0."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor


def integrate(
    velocity: Callable[[Tensor, float], Tensor],
    noise: Tensor,
    times: Sequence[float],
    after_step: Callable[[int], None],
) -> Tensor:
    """Euler steps through `times`. They are Python floats, so the host never waits for a GPU."""
    x = noise
    for done, (time, following) in enumerate(pairwise(times), start=1):
        x = x.add(velocity(x, time), alpha=following - time)
        after_step(done)
    return x
