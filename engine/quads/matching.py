"""Chooses the pairs of faces with nearly the greatest total worth.

`worth` has a value for each half-edge. `mates` has each face's partner, or the face itself.
"""

import numpy as np
from scipy import sparse

from ..geometry import Floats, Indices
from ..groups import first_disjoint
from ..recover.solver import PRICE_SCALE, minimise

LONGEST_CHAIN = 16  # Pairs that one improvement may change
DEEPEST_LOSS = 0.7  # A chain that has lost this much on its way is given up.


def best_mates(neighbours: Indices, worth: Floats) -> Indices:
    """Rounds the linear programme, whose odd cycles leave gaps, and then fills those."""
    count = len(neighbours)
    mates: Indices = np.arange(count)
    edge = np.flatnonzero((worth > 0) & (neighbours > mates[:, None]).ravel())
    if not len(edge):
        return mates
    pairs = np.column_stack([edge // 3, neighbours.flat[edge]])
    row = np.unique(pairs.ravel(), return_inverse=True)[1]
    rows = sparse.csr_array((np.ones(len(row)), (row, np.arange(len(row)) // 2)))
    ones, scale = np.ones(rows.shape[0]), 4 * PRICE_SCALE
    taken = minimise(-scale * worth[edge], rows, ones, np.inf * ones, 0.3 * scale * ones)
    pairs = pairs[np.lexsort((-worth[edge], -taken))]
    pairs = pairs[first_disjoint(pairs.tolist(), pairs.tolist())]
    mates[pairs] = pairs[:, ::-1]
    return improved(mates, neighbours, worth)


def pair_worths(mates: Indices, neighbours: Indices, worth: Floats) -> Floats:
    """For each face, that of its pair."""
    return (worth.reshape(-1, 3) * (neighbours == mates[:, None])).max(axis=1)


def improved(mates: Indices, neighbours: Indices, worth: Floats) -> Indices:
    """Parts the worthless pairs. Each lone face then takes a neighbour's mate, and so on."""
    held = pair_worths(mates, neighbours, worth)
    mate, holding = np.where(held > 0, mates, np.arange(len(mates))).tolist(), held.tolist()
    offers = [*zip(neighbours.tolist(), worth.reshape(-1, 3).tolist(), strict=True)]
    for face in np.flatnonzero(held == 0).tolist():
        if mate[face] == face:
            chain = _best_chain(face, mate, holding, offers)
            for _, taken, _ in chain[-1:]:
                holding[mate[taken]], mate[mate[taken]] = 0, mate[taken]
            for taker, taken, value in chain:
                mate[taker], mate[taken] = taken, taker
                holding[taker] = holding[taken] = value
    return np.array(mate)


Chain = tuple[tuple[int, int, float], ...]  # New pairs, and their worths


def _best_chain(
    start: int, mate: list[int], holding: list[float], offers: list[tuple[list[int], list[float]]]
) -> Chain:
    best: Chain = ()
    most, reached = 1e-9, dict[int, float]()
    queue: list[tuple[int, float, Chain, tuple[int, ...]]] = [(start, 0, (), (start,))]
    for face, gain, chain, used in queue:
        for other, value in zip(*offers[face], strict=True):
            if value <= 0 or other in used:
                continue
            total, left = gain + value - holding[other], mate[other]
            if total <= reached.get(left, -DEEPEST_LOSS):
                continue
            reached[left], longer = total + 0.05, (*chain, (face, other, value))
            if total > most:
                best, most = longer, total
            if left != other and len(longer) < LONGEST_CHAIN:
                queue.append((left, total, longer, (*used, other, left)))
        if most > DEEPEST_LOSS / 2:  # Little is left to gain by searching further.
            break
    return best
