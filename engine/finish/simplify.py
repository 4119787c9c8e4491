"""Meets the vertex budget, and drops vertices that add no shape."""

import math

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Indices, vertices_of
from ..repair.surgery import cut_out
from ..spatial.closest import closest_on_mesh
from ..surface import Surface
from .collapse import collapse, rate_collapses
from .fitting import Fitting, match
from .seam import spent, surgery_keeps_seam

ROUND_SHARE = 0.12  # Costs go stale as edges collapse, so a round removes at most this share.
CUTS_TRIED = 4
FOLLOWABLE = 0.6  # With a smaller share left, points have too far to walk and are matched anew.


class TooFewVerticesError(MeshFlowError):
    """No edit is left that would remove a vertex."""


def simplify(
    fitting: Fitting, most: float, vertex_cost: float, rng: np.random.Generator
) -> tuple[Fitting, float]:
    """Leaves at most `most` vertices, each worth its cost, and gives the price of the last ones."""
    surface, density = fitting.surface, fitting.target.density
    new_face: Indices | None = np.arange(len(surface.faces))
    dearest, patience = 0.0, 1
    while True:
        count = len(surface.vertices)
        needed = min(math.ceil(spent(surface, fitting.target) - most), 1 + int(ROUND_SHARE * count))
        options = rate_collapses(surface, fitting, surface.edges, patience * max(64, count // 2))
        usable = options.keeps_topology & ~options.folds
        free = np.flatnonzero(usable & (options.cost * density < vertex_cost))
        if len(free):
            chosen, quota = free, count
        elif needed <= 0:
            break
        else:
            chosen, quota = np.flatnonzero(usable)[: 2 * needed], needed
            if not len(chosen) and patience < 8:
                patience *= 8
                continue
            price = options.cost[chosen[0]] if len(chosen) else np.inf
            blocked = options.ends[~options.keeps_topology]
            if (fewer := _cut_if_cheaper(surface, blocked, fitting, price)) is not None:
                surface, new_face = fewer, None
                continue
            if not len(chosen):  # Rather a folded face than a broken budget.
                chosen, quota = np.flatnonzero(options.keeps_topology)[:1], 1
            if not len(chosen):
                raise TooFewVerticesError(
                    "This shape does not fit in so few vertices. Raise the budget."
                )
            dearest = max(dearest, options.cost[chosen[len(chosen) // 2]] * density)
        surface, moved = collapse(surface, options.ends[chosen], options.position[chosen], quota)
        new_face, patience = None if new_face is None else moved[new_face], 1
    if surface is fitting.surface:
        return fitting, dearest
    if new_face is None or len(surface.vertices) < FOLLOWABLE * len(fitting.surface.vertices):
        return match(surface, fitting.target, rng), dearest
    return fitting.edited(surface, new_face), dearest


def cheap_share(fitting: Fitting, cost: float) -> float:
    """The share of vertices that one collapse could remove for less than the cost."""
    surface = fitting.surface
    options = rate_collapses(surface, fitting, surface.edges)
    cheap = options.ends[options.cost * fitting.target.density < cost]
    return float(vertices_of(cheap, len(surface.vertices)).mean())


def _cut_if_cheaper(
    surface: Surface, blocked: Indices, fitting: Fitting, price: float
) -> Surface | None:
    """Gives up a thin handle or a tiny part, if that loses less than the cheapest collapse."""
    place, corner = surface.fans.members(blocked.ravel())
    area = np.bincount(place // 2, surface.areas[corner // 3], len(blocked))
    cost = area / 2 * fitting.loss(np.sqrt(area) / 4)  # A guess, to choose which are measured
    tries = CUTS_TRIED if np.isfinite(price) else None
    for edge in np.argsort(cost, kind="stable")[: np.count_nonzero(cost < price)][:tries]:
        unwanted = np.any(np.isin(surface.faces, blocked[edge]), axis=1)
        fewer = cut_out(surface, unwanted)
        saved = len(fewer.vertices) and max(0, len(surface.vertices) - len(fewer.vertices))
        if saved and surgery_keeps_seam(surface, fewer, fitting.target):
            centres = surface.vertices[surface.faces[unwanted]].mean(axis=1)
            gaps = closest_on_mesh(centres, fewer.vertices, fewer.faces)[0]
            if surface.areas[unwanted] @ fitting.loss(gaps) < saved * price:
                return fewer
    return None
