"""Attention between nearby tokens only, so that time grows linearly with their number."""

import math

import torch
from torch import Tensor

from .attention import attend

QUERIES = 256  # The most in a window
LANDMARKS = 16  # The parts of a block, from whose centres the distance to it is measured
# A window reads every one of its nearest tokens, then every second and every eighth, each of which
# counts for those that it skips. So it weighs about as many as a model sees in training.
RINGS = (range(320), range(320, 512, 2), range(512, 1280, 8))
FEWEST_TOKENS = 1600  # Up to here, each token attends to all.


class Windows:
    """Groups (b, s, 3) positions into compact blocks, which each read the tokens around them.

    `queries`, `nearby` and `keys` are (b, blocks, n) tokens: a block's own, those round it from
    the nearest, and those that it attends to. `places` finds each token among all the queries.
    """

    def __init__(self, positions: Tensor) -> None:
        batch, count, _ = positions.shape
        blocks = 2 ** ((count - 1) // QUERIES).bit_length()
        parts = blocks * LANDMARKS
        filled = parts * -(-count // parts)  # A few tokens are repeated to make equal parts.
        order = (torch.arange(filled, device=positions.device) % count).expand(batch, 1, -1)
        while order.shape[1] < parts:
            group = _rows(positions, order)
            longest = group.var(2, keepdim=True).argmax(3, keepdim=True)
            ranks = group.take_along_dim(longest, 3)[..., 0].argsort(dim=2, stable=True)
            order = order.take_along_dim(ranks, 2).reshape(batch, 2 * order.shape[1], -1)

        landmarks, order = _rows(positions, order).mean(2), order.reshape(batch, blocks, -1)
        gaps = torch.cdist(landmarks, positions).unflatten(1, (blocks, -1)).amin(2)
        gaps = gaps.scatter(2, order, -1)
        self.nearby = gaps.topk(RINGS[-1].stop, largest=False).indices
        rings = [self.nearby[..., ring.start : ring.stop : ring.step] for ring in RINGS]
        self.queries, self.keys = order, torch.cat(rings, -1)
        self.bias = torch.cat([gaps.new_full((len(ring),), math.log(ring.step)) for ring in RINGS])
        places = torch.arange(filled, device=positions.device).expand(batch, -1)
        self.places = order.new_zeros(batch, count).scatter_reduce(
            1, order.flatten(1), places, "amax"
        )

    def attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """On (b, s, heads, d) tensors."""
        gathered = ((query, self.queries), (key, self.keys), (value, self.keys))
        q, k, v = (_rows(x, rows).flatten(0, 1).transpose(1, 2) for x, rows in gathered)
        mixed = attend(q, k, v, self.bias)
        return _rows(mixed.transpose(1, 2).reshape(len(query), -1, *query.shape[2:]), self.places)


def _rows(tokens: Tensor, rows: Tensor) -> Tensor:
    """tokens[b, rows[b]] for each b."""
    starts = tokens.shape[1] * torch.arange(len(tokens), device=tokens.device)
    flat = (rows.flatten(1) + starts[:, None]).flatten()
    return tokens.flatten(0, 1).index_select(0, flat).unflatten(0, rows.shape)
