"""Asks the edge head which pairs of a decoded mesh's vertices are joined."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...geometry import Floats, Indices
from ..edges import ROWS, best_partners, positive_pairs
from ..proposal import PARTNERS
from ..windows import FEWEST_TOKENS, Windows
from .vae import EdgeHead


class Pairs:
    def __init__(self, head: EdgeHead, features: Tensor, vertices: Tensor) -> None:
        """For a batch of one: (1, v, w) features of (1, v, 3) vertices."""
        self._head, self._vertices = head, vertices
        self._left, self._right = head.factors(features, vertices)

    def positive(self) -> Indices:
        """The (e, 2) pairs that are likelier edges than not."""
        return positive_pairs(self._all_rows())

    def best(self) -> tuple[Indices, Floats]:
        """Each vertex's likeliest partners and their logits. A large mesh's are sought nearby."""
        if self._vertices.shape[1] <= FEWEST_TOKENS:
            return best_partners(self._all_rows(), PARTNERS + 1)
        windows = Windows(self._vertices)
        scores = map(self._logits, windows.queries[0], windows.nearby[0])
        columns, logits = best_partners(scores, PARTNERS + 1)
        nearby, places = (x[0].cpu().numpy() for x in (windows.nearby, windows.places))
        block = places // windows.queries.shape[2]
        return nearby[block[:, None], columns[places]], logits[places]

    def _all_rows(self) -> Iterator[Tensor]:
        for first in range(0, max(1, self._vertices.shape[1]), ROWS):
            yield self._logits(slice(first, first + ROWS), slice(None))

    @torch.inference_mode()
    def _logits(self, rows: Tensor | slice, columns: Tensor | slice) -> Tensor:
        ends = self._vertices[:, rows], self._vertices[:, columns]
        return self._head.logits(self._left[:, rows], self._right[:, columns], *ends)[0]
