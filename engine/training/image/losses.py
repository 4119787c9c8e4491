"""How wrong the head is about a batch."""

import torch.nn.functional as F
from torch import Tensor

from ...generate.image.network import Head
from .examples import Examples

WEIGHTS = {"volume": 8.0, "mask": 3.0, "overlap": 1.0, "front": 3.0, "back": 2.0, "normal": 0.7}


def measure(head: Head, examples: Examples, tokens: Tensor) -> dict[str, Tensor]:
    """Each of the WEIGHTS' terms, and "loss", their weighted sum."""
    logits, features = head(examples.pictures, tokens)
    index, is_hit, inside, hints = examples.rays
    features = features.flatten(1, 2).gather(1, index[..., None].expand(-1, -1, features.shape[-1]))
    layers, guesses = head.along_rays(features)

    # Thin objects have fewer rays, and each counts for more.
    shares = is_hit * (is_hit.sum(1, keepdim=True) + 100.0) ** -0.7
    shares = shares / shares.sum().clamp(min=1e-6)
    front, back = (guesses[..., :2] - hints[..., :2].clamp(-1, 1.5)).abs().unbind(-1)
    by_ray = {
        "volume": F.binary_cross_entropy_with_logits(layers, inside, reduction="none").mean(-1),
        "front": front,
        "back": back,
        "normal": (guesses[..., 2:] - hints[..., 2:]).abs().sum(-1),
    }
    terms = {name: (values * shares).sum() for name, values in by_ray.items()}

    mask, truth = logits.sigmoid(), examples.mask
    terms["mask"] = F.binary_cross_entropy_with_logits(logits, truth)
    terms["overlap"] = (
        (mask - truth).square().sum((1, 2)) / ((mask + truth).sum((1, 2)) + 500)
    ).mean() * 2
    return {
        "loss": sum((WEIGHTS[name] * terms[name] for name in terms), logits.new_zeros(())),
        **terms,
    }
