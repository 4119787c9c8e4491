"""Lookups and choices within numbered groups, such as the faces round each vertex."""

from collections.abc import Hashable, Iterable

import numpy as np

from .geometry import Floats, Indices


def members(groups: Indices, count: int, wanted: Indices) -> tuple[Indices, Indices]:
    """Pairs each place in `wanted` with every place in `groups` that has the same number."""
    sizes = np.bincount(groups, minlength=count)
    place = np.repeat(np.arange(len(wanted)), sizes[wanted])
    shift = np.cumsum(sizes)[wanted] - np.cumsum(sizes[wanted])
    # Short integers are sorted by radix, which is several times faster.
    order = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable")
    return place, order.take(np.arange(len(place)) + shift.take(place))


def least_of_each(values: Floats, groups: Indices) -> Indices:
    """The place of each group's least value. Groups are numbered from 0, in order."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    least = np.flatnonzero(values == np.minimum.reduceat(values, starts)[groups])
    return least[np.diff(groups[least], prepend=-1) > 0]


def first_disjoint(
    needs: Iterable[Iterable[Hashable]], takes: Iterable[Iterable[Hashable]]
) -> Indices:
    """In order, the entries that need nothing which an earlier chosen one takes."""
    taken: set[Hashable] = set()
    chosen = []
    for index, (needed, claimed) in enumerate(zip(needs, takes, strict=True)):
        if taken.isdisjoint(needed):
            taken.update(claimed)
            chosen.append(index)
    return np.array(chosen, np.int64)
