"""Reads a network's scores for all pairs of vertices, of which the positive ones are edges."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from ..errors import MeshFlowError
from ..geometry import Floats, Indices

ROWS = 1024  # Scores come this many rows at a time, as (rows, v) tensors.
MOST_EDGES = 250_000  # A clean mesh has three for each vertex.
TOO_DENSE = (
    "The model joins far too many pairs of vertices for the paper's face rule. "
    "Its weights may be untrained or damaged."
)


def product_rows(left: Tensor, right: Tensor) -> Iterator[Tensor]:
    return (rows @ right.T for rows in left.split(ROWS))


def best_partners(scores: Iterable[Tensor], count: int) -> tuple[Indices, Floats]:
    """Each vertex's `count` highest scores, and with whom. One may be with itself."""
    best = [rows.topk(min(count, rows.shape[1])) for rows in scores]
    values = torch.cat([rows.values for rows in best]).cpu().numpy().astype(np.float64)
    return torch.cat([rows.indices for rows in best]).cpu().numpy(), values


@torch.inference_mode()
def positive_pairs(scores: Iterable[Tensor]) -> Indices:
    """Every i < j whose score is above zero, in order: (e, 2)."""
    pairs, first, total = [np.empty((0, 2), np.int64)], 0, 0
    for rows in scores:
        is_edge = (rows[:, first:] > 0).triu_(1)
        if (total := total + int(is_edge.count_nonzero())) > MOST_EDGES:
            raise MeshFlowError(TOO_DENSE)
        pairs.append(is_edge.nonzero().cpu().numpy() + first)
        first += len(rows)
    return np.vstack(pairs)
