"""Approximately solves 0/1 linear programmes in a fixed number of cheap steps.

An exact solver takes seconds on crowded vertices, and a time limit would make its answer depend
on the machine's load. This one's time is linear in the problem's size, and it always answers.
"""

import numpy as np
from scipy import sparse

from ..geometry import Floats

ITERATIONS = 300
PRICE_SCALE = 8.0  # About the size of a row's price, where a variable's size is 1.
ROUNDING_FORCE = 10.0


def minimise(
    cost: Floats, rows: sparse.csr_array, limits: Floats, penalties: Floats, prices: Floats
) -> Floats:
    """Minimises cost·x + penalties·max(rows·x - limits, 0) over 0 ≤ x ≤ 1.

    Uses primal-dual steps with diagonal preconditioning, from a first guess at the rows' `prices`.
    In the second half a growing force pushes each variable to 0 or 1, which settles ties.
    """
    size = abs(rows)
    primal_step, dual_step = 1 / (PRICE_SCALE * size.sum(axis=0)), PRICE_SCALE / size.sum(axis=1)
    columns = rows.T.tocsr()
    x = np.zeros(len(cost))
    for force in np.linspace(-ROUNDING_FORCE, ROUNDING_FORCE, ITERATIONS).clip(min=0):
        previous = x
        x = (x - primal_step * (cost + columns @ prices - force * (x - 0.5))).clip(0, 1)
        prices = (prices + dual_step * (rows @ (2 * x - previous) - limits)).clip(0, penalties)
    return x
