"""Pairs two sets of equal size, nearest first, without leaving the device."""

import torch
from torch import Tensor

ROUNDS = 8


def pair_up(suitors: Tensor, others: Tensor, has_say: Tensor) -> Tensor:
    """For (b, n, ·) points: a (b, n) permutation, which gives each suitor one of the others.

    In each round, the waiting suitors ask for their nearest free point, which takes the nearest of
    them. Those that have no say, or are still waiting at the end, share what is left.
    """
    with torch.autocast(suitors.device.type, enabled=False):
        distances = torch.cdist(suitors.float(), others.float())
    count, waiting = has_say.shape[1], has_say
    own = torch.arange(count, device=has_say.device)
    choice = torch.zeros_like(has_say, dtype=torch.long)
    taken = torch.zeros_like(has_say, dtype=torch.float32)
    for _ in range(ROUNDS):
        distance, wish = distances.add(taken[:, None], alpha=1e6).min(-1)
        # Positive floats sort as their bits do. A suitor's own number breaks ties.
        claim = torch.where(waiting, own.add(distance.view(torch.int32), alpha=count), 1 << 62)
        best = claim.scatter_reduce(1, wish, claim, "amin", include_self=False)
        wins = waiting & (best.gather(1, wish) == claim)
        choice, waiting = torch.where(wins, wish, choice), waiting ^ wins
        taken.scatter_add_(1, wish, wins.float())
    is_left = waiting | ~has_say
    spare = taken.argsort(dim=1, stable=True).gather(1, (is_left.cumsum(1) - 1).clamp(min=0))
    return torch.where(is_left, spare, choice)
