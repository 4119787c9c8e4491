"""Brings a valid mesh onto the cloud and within its budget, a little at a time."""

import numpy as np

from ..geometry import vertices_of
from ..progress import Progress
from ..surface import Surface
from ..target import Target
from .fit import fit_vertices, settle
from .fitting import Fitting, match, rematch
from .flip import flip_edges
from .prune import without_leftovers, without_noise
from .seam import held, spent
from .simplify import simplify
from .split import split_edges
from .untangle import untangle

STAGE_NAME = "Fitting to the source"
STAGE = 0.65  # The share of vertices that may stay before the mesh is fitted again
NUDGE = 2e-3
ROUNDS = 6
LEAST_PROGRESS = 0.02
ROW_PRICE = 0.08  # The share of the misfit that a round must save, to be worth breaking rows
SPLIT_SHARE = 0.08
SPLIT_GAIN = 2.5  # Times a vertex's cost
SPLIT_PRICE = 0.04  # Times the cost of making room. The gain is a low estimate, and the cost high.


def refine(
    surface: Surface,
    target: Target,
    budget: float,
    rng: np.random.Generator,
    progress: Progress,
    keeps_rows: bool = False,
) -> Fitting:
    """With `keeps_rows`, vertices are moved about only for a large gain, as quads need rows."""
    progress(0, STAGE_NAME)
    fitting = settle(rematch(fit_vertices(match(surface, target, rng)), rng))
    fitting = without_noise(fitting, rng)
    while True:
        most = max(budget, int(STAGE * spent(fitting.surface, target)))
        fitting, price = simplify(fitting, most, fitting.vertex_cost, rng)
        fitting = settle(fitting)
        if spent(fitting.surface, target) <= budget:
            break

    # Move vertices from where they do least to where the mesh misses most.
    for done in range(1, 1 + ROUNDS):
        progress(done / (1 + ROUNDS), STAGE_NAME)
        count = spent(fitting.surface, target)
        least_gain = max(SPLIT_GAIN * fitting.vertex_cost, SPLIT_PRICE * price)
        finer = split_edges(fitting, least_gain, int(budget - count) + 1 + int(SPLIT_SHARE * count))
        if finer is not fitting:
            finer, price = simplify(settle(finer), budget, fitting.vertex_cost, rng)
        finer = fit_vertices(flip_edges(finer))  # So few collapses leave the vertices in place.
        gain = 1 - finer.misfit / fitting.misfit
        fitting = finer if gain > ROW_PRICE * keeps_rows else fitting
        if fitting is not finer or gain < LEAST_PROGRESS:
            break
    fitting = without_leftovers(fit_vertices(fitting), rng)
    return without_flat_faces(untangle(fitting, rng), rng)


def without_flat_faces(fitting: Fitting, rng: np.random.Generator) -> Fitting:
    """Collapses and flips remove nearly all faces without area. A tiny nudge opens the rest."""
    surface = fitting.surface
    while (is_flat := surface.areas < NUDGE**2).any():
        nudged = vertices_of(surface.faces[is_flat], len(surface.vertices))[:, None]
        nudges = rng.normal(0, 2 * NUDGE, surface.vertices.shape)
        surface = surface.with_vertices(
            held(surface.vertices, surface.vertices + nudged * nudges, fitting.target)
        )
    return fitting if surface is fitting.surface else fitting.edited(surface)
