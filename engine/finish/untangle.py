"""Parts faces that pass through each other, where that costs little accuracy.

The rest stay: a modelled source can have parts that really do overlap.
"""

import numpy as np

from ..geometry import Floats, Indices, dot, half_edges, length, sum_rows, vertices_of
from ..repair.surgery import cut_out
from ..spatial.crossings import crossing_pairs
from ..surface import Surface
from .collapse import collapse, rate_collapses
from .fitting import Fitting, match
from .seam import held, spent, surgery_keeps_seam

MARGIN = 5e-4
CLEARANCE = 0.01
DEEPEST = 12.0  # Times the fit's tolerance
ROUNDS = 8
OVERLAPPING = 0.15  # With this share of faces crossing, an exact source's own parts overlap.
AFFORDABLE = 1.15  # Times the misfit


def crossings(surface: Surface, among: Indices | None = None) -> Indices:
    return crossing_pairs(surface.vertices, surface.faces, MARGIN, among)


def untangle(fitting: Fitting, rng: np.random.Generator, keeps_faces: bool = False) -> Fitting:
    pairs = crossings(fitting.surface)
    is_exact = fitting.target.cloud.noise < 0.01
    if is_exact and len(np.unique(pairs)) > OVERLAPPING * len(fitting.surface.faces):
        return fitting
    limit = AFFORDABLE * fitting.misfit
    remedies = [_pushed, _pushed, _smoothed, *([] if keeps_faces else [_collapsed, _cut])]
    for _ in range(ROUNDS):
        before = len(pairs)
        for remedy in remedies:
            if not len(pairs):
                return fitting
            tried = remedy(fitting, pairs, rng)
            is_affordable = tried is not fitting and tried.misfit < limit
            if is_affordable and len(fewer := crossings(tried.surface)) <= len(pairs):
                fitting, pairs = tried, fewer
        if len(pairs) == before:
            break
    return fitting


def without_new_tangles(before: Surface, moved: Fitting) -> Fitting:
    """Takes back the moves of vertices whose faces have come to cross more."""
    surface, pairs = moved.surface, crossings(moved.surface)
    if not len(pairs):
        return moved
    allowed = _tangles(before, crossings(before, np.unique(pairs)))
    is_worse = _tangles(surface, pairs) > allowed
    vertices = np.where(is_worse[:, None], before.vertices, surface.vertices)
    return moved.edited(surface.with_vertices(vertices)) if is_worse.any() else moved


def _pushed(fitting: Fitting, pairs: Indices, rng: np.random.Generator) -> Fitting:
    """Puts one face of each pair wholly on one side of the other, by the shortest way."""
    surface = fitting.surface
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
    row, corner = np.nonzero((depth > MARGIN) & is_shallow)
    order = np.argsort(depth[row, corner], kind="stable")  # A vertex takes its longest move.
    row, corner, moves = row[order], corner[order], np.zeros_like(surface.vertices)
    moves[corners[row, corner]] = way[row] * (depth[row, corner, None] + CLEARANCE)
    return _where_it_helps(fitting, pairs, moves)


def _smoothed(fitting: Fitting, pairs: Indices, rng: np.random.Generator) -> Fitting:
    """Draws some of the crossing faces' corners towards their neighbours, which undoes folds."""
    vertices, faces = fitting.surface.vertices, fitting.surface.faces
    start, end = half_edges(faces)
    moves = sum_rows(vertices[end] - vertices[start], start, len(vertices))
    moves /= np.bincount(start)[:, None]
    share = np.minimum(0.7, DEEPEST / 2 * fitting.tolerance / (length(moves) + 1e-30))
    share *= vertices_of(faces[pairs], len(vertices)) & (rng.random(len(vertices)) < 0.5)
    return _where_it_helps(fitting, pairs, moves * share[:, None])


def _where_it_helps(fitting: Fitting, pairs: Indices, moves: Floats) -> Fitting:
    surface = fitting.surface
    moved = held(surface.vertices, surface.vertices + moves, fitting.target)
    after = crossings(surface.with_vertices(moved))
    helps = (_tangles(surface, after) < _tangles(surface, pairs)) & moves.any(axis=1)
    if not helps.any():
        return fitting
    return fitting.edited(surface.with_vertices(np.where(helps[:, None], moved, surface.vertices)))


def _collapsed(fitting: Fitting, pairs: Indices, rng: np.random.Generator) -> Fitting:
    sides = (3 * np.unique(pairs)[:, None] + np.arange(3)).ravel()
    options = rate_collapses(fitting.surface, fitting, sides)
    usable = np.flatnonzero(options.keeps_topology & ~options.folds)
    chosen = usable[: 1 + len(usable) // 4]
    if not len(chosen):
        return fitting
    ends, position = options.ends[chosen], options.position[chosen]
    return fitting.edited(*collapse(fitting.surface, ends, position, len(chosen)))


def _cut(fitting: Fitting, pairs: Indices, rng: np.random.Generator) -> Fitting:
    """Replaces the faces round the most tangled vertex."""
    surface = fitting.surface
    tangles = _tangles(surface, pairs) * rng.uniform(0.5, 1, len(surface.vertices))
    fewer = cut_out(surface, (surface.faces == tangles.argmax()).any(axis=1))
    if not 0 < spent(fewer, fitting.target) <= spent(surface, fitting.target):
        return fitting
    if not surgery_keeps_seam(surface, fewer, fitting.target):
        return fitting
    return match(fewer, fitting.target, rng)


def _tangles(surface: Surface, pairs: Indices) -> Indices:
    """How many crossings each vertex's faces are in."""
    return np.bincount(surface.faces[pairs].ravel(), minlength=len(surface.vertices))
