"""Endless training shapes, modelled the way that artists model."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...geometry import edge_keys, face_areas, half_edges, length
from ...limits import MIN_VERTICES
from ...triangles import Triangles
from ..subject import Subject
from .choices import pick_by_share
from .hard import machined
from .lathe import lathed
from .sheets import thin
from .smooth import organic, rough
from .sweep import swept

Kind = Callable[[Generator, int], Subject]

KINDS: dict[Kind, float] = {organic: 45, rough: 8, lathed: 14, swept: 6, machined: 17, thin: 10}
SHORT_EDGE = 0.02  # 1% of the size
MOST_SHORT_EDGES = 0.04
LEAST_AREA = 1e-7


def draw_subject(rng: Generator, most_vertices: int) -> Subject:
    """A Z-up, centred surface whose longest side is 2, with one to four targets."""
    return draw_of_kind(rng, pick_by_share(rng, KINDS), most_vertices)


def draw_of_kind(rng: Generator, kind: Kind, most_vertices: int) -> Subject:
    """Draws until a shape suits the budget. Every kind has shapes for 80 vertices."""
    while True:
        surface, targets = kind(rng, most_vertices)
        low, high = surface.vertices.min(axis=0), surface.vertices.max(axis=0)
        surface, *targets = (
            Triangles((mesh.vertices - (low + high) / 2) * (2 / (high - low).max()), mesh.faces)
            for mesh in [surface, *targets]
        )
        if targets := [target for target in targets if _is_learnable(target, most_vertices)]:
            return Subject(surface, targets)


def _is_learnable(target: Triangles, most_vertices: int) -> bool:
    start, end = half_edges(target.faces)
    edges = length(target.vertices.take(start, axis=0) - target.vertices.take(end, axis=0))
    return bool(
        MIN_VERTICES <= len(target.vertices) <= most_vertices
        and np.diff(np.sort(edge_keys(start, end))).all()  # Decimating can pinch a limb flat.
        and face_areas(*target).min() > LEAST_AREA
        and np.mean(edges < SHORT_EDGE) <= MOST_SHORT_EDGES
    )
