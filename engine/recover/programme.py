"""States the choice between competing faces as a linear programme."""

import numpy as np
from scipy import sparse

from ..generate.proposal import Proposal
from ..geometry import Floats, Indices, half_edges, undirected_keys
from .candidates import Candidates
from .fans import fan_cover
from .solver import minimise

BORDER_COST = 6.0  # For each edge that is left with one face.
OVERLAP_COST = 4.0  # For each direction around a vertex that is covered twice.


def face_shares(candidates: Candidates, fixed: Indices, proposal: Proposal) -> Floats:
    """How much of each candidate, from 0 to 1, the best mesh around the `fixed` faces uses.

    There is a variable for each candidate and one for each edge, which says that it is in use.
    Each side of an edge in use holds at most one face.
    """
    count = len(candidates.faces)
    sides = _edge_sides(np.vstack([candidates.faces, fixed]), count)
    edge_count = sides.shape[0] // 2
    in_use = sparse.vstack([sparse.eye_array(edge_count)] * 2)

    fans = fan_cover(proposal, candidates.faces)
    room = np.maximum(1 - fan_cover(proposal, fixed).sum(axis=1), 0)
    contested = np.flatnonzero(fans.sum(axis=1) > room)

    # An edge in use pays for two borders, and each face on it earns one of them back.
    cost = np.append(-candidates.gain - 3 * BORDER_COST, np.full(edge_count, 2 * BORDER_COST))
    rows = sparse.block_array([[sides[:, :count], -in_use], [fans[contested], None]], format="csr")
    limits = np.append(-sides[:, count:].sum(axis=1), room[contested])
    row_counts = [2 * edge_count, len(contested)]
    penalties = np.repeat([np.inf, OVERLAP_COST], row_counts)
    prices = np.repeat([BORDER_COST, 0], row_counts)
    return minimise(cost, rows, limits, penalties, prices)[:count]


def _edge_sides(faces: Indices, count: int) -> sparse.csr_array:
    """For the edges of the first `count` faces: who runs along them forwards, then backwards."""
    start, end = half_edges(faces)
    keys = undirected_keys(start, end)
    edges = np.unique(keys[: 3 * count])
    half_edge = np.flatnonzero(np.isin(keys, edges))
    row = np.searchsorted(edges, keys[half_edge]) + len(edges) * (start > end)[half_edge]
    shape = 2 * len(edges), len(faces)
    return sparse.csr_array((np.ones(len(row)), (row, half_edge // 3)), shape)
