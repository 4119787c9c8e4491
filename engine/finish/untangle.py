"""Parts faces that pass through each other, where that costs little accuracy.

The rest stay: a modelled source can have parts that really do overlap.
"""

import numpy as np

from ..geometry import Floats, Indices, dot, length, sum_rows
from ..repair.surgery import cut_out
from ..surface import CROSSING_MARGIN, Surface
from .collapse import collapse, rate_collapses
from .fit import fit_vertices
from .fitting import Fitting, match
from .seam import held, spent, surgery_keeps_seam

CLEARANCE = 0.01
DEEPEST = 12.0  # Times the fit's tolerance
ROUNDS = 8
OVERLAPPING = 0.15  # With this share of faces crossing, an exact source's own parts overlap.
AFFORDABLE = 1.15  # Times the misfit


def untangle(fitting: Fitting, rng: np.random.Generator, keeps_faces: bool = False) -> Fitting:
    surface, is_exact = fitting.surface, fitting.target.cloud.noise < 0.01
    if not surface.crossing_share or (is_exact and surface.crossing_share > OVERLAPPING):
        return fitting
    limit = AFFORDABLE * fitting.misfit
    remedies = [_pushed, _pushed, _smoothed, *([] if keeps_faces else [_collapsed, _cut])]
    for _ in range(ROUNDS):
        before = len(fitting.surface.crossings)
        for remedy in remedies:
            if not (count := len(fitting.surface.crossings)):
                return fitting
            tried = remedy(fitting, rng)
            if not len(tried.surface.crossings) and tried.misfit >= limit:
                tried = without_new_tangles(tried.surface, fit_vertices(tried))
            if len(tried.surface.crossings) <= count and tried.misfit < limit:
                fitting = tried
        if len(fitting.surface.crossings) == before:
            break
    return fitting


def without_new_tangles(before: Surface, moved: Fitting) -> Fitting:
    """Takes back the moves of vertices whose faces have come to cross more."""
    surface, pairs = moved.surface, moved.surface.crossings
    is_worse = _tangles(surface, pairs) > _tangles(before, before.crossings_among(pairs.ravel()))
    vertices = np.where(is_worse[:, None], before.vertices, surface.vertices)
    return moved.edited(surface.with_vertices(vertices)) if is_worse.any() else moved


def _pushed(fitting: Fitting, rng: np.random.Generator) -> Fitting:
    """Puts one face of each pair wholly on one side of the other, by the shortest way."""
    surface, pairs = fitting.surface, fitting.surface.crossings
    mover, wall = pairs[:, [0, 1, 0, 1]], pairs[:, [1, 0, 1, 0]]
    way = surface.face_normals[wall] * np.array([1, 1, -1, -1])[:, None]
    corners, plane = surface.faces[mover], surface.vertices[surface.faces[wall, :1]]
    depth = dot(plane - surface.vertices[corners], way[:, :, None])
    # Moving a large face costs more accuracy than a small one. Chance varies a way that failed.
    area = np.bincount(surface.faces.ravel(), np.repeat(surface.areas, 3))
    effort = (depth.clip(min=0) ** 2 * (area[corners] + 1)).sum(axis=2)
    best = np.arange(len(pairs)), (effort * rng.lognormal(0, 1, effort.shape)).argmin(axis=1)
    depth, way, corners = depth[best], way[best], corners[best]
    is_shallow = depth.max(axis=1, keepdims=True) < DEEPEST * fitting.tolerance
    row, corner = np.nonzero((depth > CROSSING_MARGIN) & is_shallow)
    order = np.argsort(depth[row, corner], kind="stable")  # A vertex takes its longest move.
    row, corner, moves = row[order], corner[order], np.zeros_like(surface.vertices)
    moves[corners[row, corner]] = way[row] * (depth[row, corner, None] + CLEARANCE)
    return _where_it_helps(fitting, moves)


def _smoothed(fitting: Fitting, rng: np.random.Generator) -> Fitting:
    """Draws some of the crossing faces' corners towards their neighbours, which undoes folds."""
    surface = fitting.surface
    vertices, start, end = surface.vertices, surface.starts, surface.ends
    moves = sum_rows(vertices[end] - vertices[start], start, len(vertices))
    moves /= np.bincount(start)[:, None]
    share = np.minimum(0.7, DEEPEST / 2 * fitting.tolerance / (length(moves) + 1e-30))
    share *= (_tangles(surface, surface.crossings) > 0) & (rng.random(len(vertices)) < 0.5)
    return _where_it_helps(fitting, moves * share[:, None])


def _where_it_helps(fitting: Fitting, moves: Floats) -> Fitting:
    surface = fitting.surface
    moved = held(surface.vertices, surface.vertices + moves, fitting.target)
    is_moved = moves.any(axis=1)
    after = surface.with_vertices(moved).crossings_among(
        np.flatnonzero(is_moved[surface.starts]) // 3
    )
    helps = is_moved & (_tangles(surface, after) < _tangles(surface, surface.crossings))
    if not helps.any():
        return fitting
    return fitting.edited(surface.with_vertices(np.where(helps[:, None], moved, surface.vertices)))


def _collapsed(fitting: Fitting, rng: np.random.Generator) -> Fitting:
    sides = (3 * np.unique(fitting.surface.crossings)[:, None] + np.arange(3)).ravel()
    options = rate_collapses(fitting.surface, fitting, sides)
    usable = np.flatnonzero(options.keeps_topology & ~options.folds)
    chosen = usable[: 1 + len(usable) // 4]
    if not len(chosen):
        return fitting
    ends, position = options.ends[chosen], options.position[chosen]
    return fitting.edited(*collapse(fitting.surface, ends, position, len(chosen)))


def _cut(fitting: Fitting, rng: np.random.Generator) -> Fitting:
    """Replaces the faces round the most tangled vertex."""
    surface = fitting.surface
    tangles = _tangles(surface, surface.crossings) * rng.uniform(0.5, 1, len(surface.vertices))
    fewer = cut_out(surface, (surface.faces == tangles.argmax()).any(axis=1))
    if not 0 < spent(fewer, fitting.target) <= spent(surface, fitting.target):
        return fitting
    if not surgery_keeps_seam(surface, fewer, fitting.target):
        return fitting
    return match(fewer, fitting.target, rng)


def _tangles(surface: Surface, pairs: Indices) -> Indices:
    """How many crossings each vertex's faces are in."""
    return np.bincount(surface.faces[pairs].ravel(), minlength=len(surface.vertices))
