"""Lookups and choices within numbered groups, such as the faces round each vertex."""

from collections.abc import Hashable, Iterable

import numpy as np

from .geometry import Floats, Indices


class Groups:
    """The places in a list that hold each of `count` numbers."""

    def __init__(self, numbers: Indices, count: int) -> None:
        self.sizes = np.bincount(numbers, minlength=count)
        self._ends = self.sizes.cumsum()
        # Short integers are sorted by radix, which is several times faster.
        self._order = numbers.astype(np.min_scalar_type(count)).argsort(kind="stable")

    def members(self, wanted: Indices) -> tuple[Indices, Indices]:
        """Pairs each place in `wanted` with every place in the list that has the same number."""
        sizes = self.sizes[wanted]
        place = np.arange(len(wanted)).repeat(sizes)
        shift = self._ends[wanted] - sizes.cumsum()
        return place, self._order[np.arange(len(place)) + shift[place]]


def members(numbers: Indices, count: int, wanted: Indices) -> tuple[Indices, Indices]:
    return Groups(numbers, count).members(wanted)


def least_of_each(values: Floats, groups: Indices) -> Indices:
    """The place of each group's least value. Groups are numbered from 0, in order."""
    every = np.arange(groups[-1] + 1)
    least = np.minimum.reduceat(values, groups.searchsorted(every))
    places = np.flatnonzero(values == least[groups])
    return places[groups[places].searchsorted(every)]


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
