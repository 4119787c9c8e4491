"""Random choices that all kinds of shape share."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from ...geometry import Floats, Indices
from ...limits import MIN_VERTICES

T = TypeVar("T")

MOST_LEVELS = 4


def pick(rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def pick_by_share(rng: Generator, shares: Mapping[T, float]) -> T:
    ends = np.cumsum(list(shares.values()))
    return list(shares)[np.searchsorted(ends, rng.random() * ends[-1])]


def spread(rng: Generator, low: float, high: float) -> float:
    """Even in ratio, as proportions are."""
    return float(low * (high / low) ** rng.random())


def wobble(rng: Generator, along: Floats, amount: float, waves: float = 1.5) -> Floats:
    """A smooth random function, within ±amount, with up to `waves` periods from 0 to 1."""
    frequency, phase = rng.uniform(0.3, 1, 2) * waves, rng.random(2)
    return amount * np.sin(2 * np.pi * (along[..., None] * frequency + phase)).mean(axis=-1)


def pick_levels(rng: Generator, counts: Indices, most_vertices: int) -> list[int]:
    """Which of the meshes with these vertex counts become targets, from coarse to fine."""
    chosen: list[int] = []
    most, wanted = float(most_vertices), most_vertices * rng.uniform(0.6, 1)
    while len(chosen) < MOST_LEVELS:
        allowed = np.flatnonzero((counts >= MIN_VERTICES) & (counts <= most))
        if not len(allowed):
            break
        level = int(allowed[np.abs(np.log(counts[allowed] / wanted)).argmin()])
        chosen.insert(0, level)
        most, wanted = counts[level] / 1.5, counts[level] / rng.uniform(1.7, 3)
    return chosen


def surface_budget(most_vertices: int) -> int:
    """The most vertices for a surface that stands for a smooth one."""
    return max(3000, 5 * most_vertices // 2)
