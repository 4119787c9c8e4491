"""Chooses the meshes that pictures are rendered from, and how often each comes up."""

import numpy as np
import torch

from ...triangles import Triangles
from ..procedural import draw_subject
from .shelf import Shelf

PROCEDURAL_SHARE, PROCEDURAL_VERTICES = 0.12, 900
SHAPES_PER_SECOND, MOST_SHAPES = 0.3, 10_000  # Of the run, so that drawing them stays a small part


def stocked_shelf(
    library: list[Triangles], seconds: float, seed: int, device: torch.device
) -> Shelf:
    rng = np.random.default_rng(seed)
    count = min(int(SHAPES_PER_SECOND * seconds) + 1, MOST_SHAPES)
    drawn = [draw_subject(rng, PROCEDURAL_VERTICES).targets[-1] for _ in range(count)]
    # A creature or a vehicle has more to teach than a slab.
    detail = np.array([min(len(mesh.faces), 2000) for mesh in library]) ** 0.3
    weights = [
        (1 - PROCEDURAL_SHARE) * detail / detail.sum(),
        np.full(count, PROCEDURAL_SHARE / count),
    ]
    return Shelf([*library, *drawn], np.concatenate(weights), device)
