"""Removes vertices that look needed only because their neighbours lean on them.

A collapse is priced before the fit that follows it, so the price is too high. These remove
vertices regardless, fit again, and keep the result if it is as good.
"""

import numpy as np

from .collapse import collapse, rate_collapses
from .fit import settle
from .fitting import Fitting
from .flip import FOLDED
from .simplify import cheap_share, simplify

# Costs and losses are multiples of a vertex's cost.
BOLDNESS = (8, 16, 32, 32)
MOSTLY_NOISE = 0.8  # The share of vertices that are cheap to remove
BOLD_LOSS = 0.7
PLAIN = 64  # Vertices
LEFTOVER_COST, LEFTOVER_LOSS = 1000, 3.5
TRIES = 3
HOPELESS = 12  # Fitting again hardly ever wins back this many times the allowed loss.


def without_noise(fitting: Fitting, rng: np.random.Generator) -> Fitting:
    """Vertices that follow noise prop each other up, so they only go if many go at once."""
    if cheap_share(fitting, BOLDNESS[0] * fitting.vertex_cost) < MOSTLY_NOISE:
        return fitting
    for boldness in BOLDNESS:
        cost = boldness * fitting.vertex_cost
        plainer = simplify(fitting, len(fitting.surface.vertices), cost, rng)[0]
        if plainer is not fitting:
            if (refitted := _if_as_good(plainer, fitting, BOLD_LOSS)) is None:
                break
            fitting = refitted
    return fitting


def without_leftovers(fitting: Fitting, rng: np.random.Generator) -> Fitting:
    """On a plain shape, where each spare vertex shows, tries them a few at a time."""
    batch, passed = 1, 0
    while 4 < len((surface := fitting.surface).vertices) <= PLAIN and passed < TRIES:
        options = rate_collapses(surface, fitting, surface.edges)
        is_cheap = options.cost * fitting.target.density < LEFTOVER_COST * fitting.vertex_cost
        # Even those that fold a face are tried, since a flip may unfold it.
        order = np.argsort(options.folds, kind="stable")
        chosen = order[(options.keeps_topology & is_cheap)[order]][passed:]
        if not len(chosen):
            break
        edit = collapse(surface, options.ends[chosen], options.position[chosen], batch)
        if (refitted := _if_as_good(fitting.edited(*edit), fitting, LEFTOVER_LOSS)) is not None:
            fitting, batch, passed = refitted, 2 * batch, 0
        else:
            batch, passed = 1, passed + (batch == 1)
    return fitting


def may_have_leftovers(fitting: Fitting) -> bool:
    is_plain = len(fitting.surface.vertices) <= PLAIN
    return is_plain and cheap_share(fitting, LEFTOVER_COST * fitting.vertex_cost) > 0


def _if_as_good(plainer: Fitting, fitting: Fitting, most_loss: float) -> Fitting | None:
    removed = len(fitting.surface.vertices) - len(plainer.surface.vertices)
    allowed, loss = most_loss * removed * fitting.vertex_cost, fitting.loss(fitting.distance)

    def lost(other: Fitting) -> float:
        change = fitting.loss(other.distance) - loss
        return float(change[fitting.target.cloud.is_measured].mean()) * len(change)

    if lost(plainer) > HOPELESS * allowed:
        return None
    plainer = settle(plainer)
    has_new_fold = _fold_count(plainer) > _fold_count(fitting)
    return None if has_new_fold or lost(plainer) > allowed else plainer


def _fold_count(fitting: Fitting) -> int:
    return np.count_nonzero(fitting.surface.bend_cosines < FOLDED)
