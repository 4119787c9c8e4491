"""Finds the vertex moves that best satisfy many small wishes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..geometry import Floats, Indices, dot, inverses, transform

STEPS = 6  # Each vertex is held mostly by its own faces, so a few are enough.


class Equations(NamedTuple):
    """Each asks a weighted sum of a few vertices to move by `gap` along a direction."""

    vertices: Indices  # (n, k)
    weights: Floats  # (n, k)
    direction: Floats  # (n, 3)
    gap: Floats
    trust: Floats  # In points


def solve(wanted: Sequence[Equations], count: int, stiffness: float) -> Floats:
    """Least squares by conjugate gradients. `stiffness` is the cost of moving at all."""
    columns, weights, directions, gaps, trust = zip(*wanted, strict=True)
    widths = np.repeat([1, *(c.shape[1] for c in columns)], [1, *map(len, columns)])
    entries = (np.concatenate(part, axis=None) for part in (weights, columns))
    sums = sparse.csr_array((*entries, np.cumsum(widths) - 1), (len(widths) - 1, count))
    root = np.sqrt(np.concatenate(trust))
    along, gather = np.ascontiguousarray(np.vstack(directions) * root[:, None]), sums.T

    # Each vertex's own 3 x 3 block is the preconditioner.
    squares = sparse.csc_array((sums.data**2, sums.indices, sums.indptr), gather.shape)
    blocks = squares @ np.einsum("ni,nj->nij", along, along).reshape(-1, 9)
    inverse = inverses(blocks.reshape(-1, 3, 3) + stiffness * np.eye(3))

    residual = gather @ (along * (root * np.concatenate(gaps))[:, None])
    step, direction, previous = np.zeros_like(residual), np.zeros_like(residual), 1.0
    for _ in range(STEPS):
        guess = transform(inverse, residual)
        size = float((residual * guess).sum())
        if size < 1e-12:
            break
        direction, previous = guess + size / previous * direction, size
        effect = gather @ (along * dot(along, sums @ direction)[:, None]) + stiffness * direction
        amount = size / (direction * effect).sum()
        step, residual = step + amount * direction, residual - amount * effect
    return step
