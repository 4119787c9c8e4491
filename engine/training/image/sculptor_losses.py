"""How wrong the sculptor is about a lot."""

import torch.nn.functional as F
from torch import Tensor

from ...generate.image.sculptor import Guess
from .truth import Rays

WEIGHTS = {"front": 6.0, "back": 6.0, "steps": 4.0, "normal": 0.6, "slices": 1.0, "layers": 3.0}


def measure(guess: Guess, truth: Rays) -> dict[str, Tensor]:
    """Each of the WEIGHTS' terms, and "loss", their weighted sum."""
    shares = truth.is_hit / truth.is_hit.sum(1, keepdim=True).clamp(min=1)
    misses = guess.ends - truth.ends.clamp(-1, 1.5)
    # A picture cannot tell how far away its object is, but the layers need an origin.
    misses = misses - 0.9 * (misses[..., 0] * shares).sum(1)[:, None, None]
    by_ray = {
        "front": misses[..., 0].abs(),
        "back": misses[..., 1].abs(),
        # Neighbours should be wrong alike, or flat faces come out uneven.
        "steps": (misses - misses.roll(1, 1)).abs().sum(-1) * truth.is_hit.roll(1, 1),
        "normal": (guess.normal - truth.normal).abs().sum(-1),
        "slices": _surprise(guess.slices, truth.slices),
        "layers": _surprise(guess.layers, truth.layers),
    }
    terms = {name: (values * shares).sum(1).mean() for name, values in by_ray.items()}
    total = sum((WEIGHTS[name] * terms[name] for name in terms), shares.new_zeros(()))
    return {"loss": total, **terms}


def _surprise(logits: Tensor, shares: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, shares.float(), reduction="none").mean(-1)
