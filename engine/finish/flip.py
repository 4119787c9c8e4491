"""Turns an edge to join the other two corners of its faces, where that suits the cloud better."""

from dataclasses import replace

import numpy as np

from ..geometry import (
    Floats,
    Indices,
    Mask,
    cross,
    dot,
    face_cross,
    half_edges,
    length,
    next_half_edge,
    undirected_keys,
    unit,
)
from ..groups import first_disjoint, members
from ..spatial.triangles import nearest_on_faces
from ..surface import Surface
from .fitting import Fitting
from .seam import flip_keeps_seam

POINTS_PER_FACE = 12
MOST_CHANGE = 3.0  # Times the loss
REFIT = 0.4  # The share of a quad's mean offset that the next fit will remove
FOLDED = -0.8  # The cosine between two normals

# Costs are in vertices.
FOLD_COST = 1e4
BEND_COST = 3.0  # Of a unit length of right-angled crease
SLIVER_COST = 0.02
FLIP_COST = 0.2  # The network's choice stands unless another is clearly better.


def flip_edges(fitting: Fitting) -> Fitting:
    surface = fitting.surface
    edge, turned = flippable(fitting)
    pair = np.column_stack([edge, surface.twins[edge]]) // 3
    gain = fitting.vertex_cost * (_tidiness_gain(surface, edge, turned) - FLIP_COST)
    hopeful = np.flatnonzero(_could_gain(fitting, pair, turned, gain))
    gain = gain[hopeful] + accuracy_gain(fitting, pair[hopeful], turned[hopeful])
    better = hopeful[np.argsort(-gain, kind="stable")[: np.count_nonzero(gain > 0)]]
    return with_flips(fitting, pair[better], turned[better])[0]


def with_flips(fitting: Fitting, pair: Indices, turned: Indices) -> tuple[Fitting, Indices]:
    """Makes, in order, the flips that share no face and no new edge. Also tells which they were."""
    claims = np.column_stack([pair, -undirected_keys(*turned[:, 0, 1:].T)]).tolist()
    if not len(chosen := first_disjoint(claims, claims)):
        return fitting, chosen
    faces = fitting.surface.faces.copy()
    faces[pair[chosen]] = turned[chosen]
    return fitting.edited(replace(fitting.surface, faces=faces)), chosen


def flippable(fitting: Fitting) -> tuple[Indices, Indices]:
    """Half-edges a → b between corners c and d, and the faces (a, d, c), (b, c, d) they'd give."""
    surface = fitting.surface
    start, end = half_edges(surface.faces)
    edge = np.flatnonzero(surface.twins > np.arange(len(start)))
    c, d = end[next_half_edge(edge)], end[next_half_edge(surface.twins[edge])]
    existing = undirected_keys(start, end)
    free = (c != d) & ~np.isin(undirected_keys(c, d), existing)
    turned = np.column_stack([start[edge], d, c, end[edge], c, d]).reshape(-1, 2, 3)
    free &= flip_keeps_seam(surface, fitting.target, turned)
    return edge[free], turned[free]


def _could_gain(fitting: Fitting, pair: Indices, turned: Indices, tidiness_gain: Floats) -> Mask:
    """Not where there is too little loss to save, or the flip would move the faces far more."""
    surface = fitting.surface
    loss = np.bincount(fitting.face, fitting.loss(fitting.distance), len(surface.faces))
    loss, points = loss[pair].sum(axis=1), fitting.counts[pair].sum(axis=1)
    (a, d, c), b = surface.vertices[turned[:, 0].T], surface.vertices[turned[:, 1, 0]]
    between_diagonals = dot(c - a, unit(cross(b - a, d - c)))
    change = points * fitting.loss(between_diagonals / np.sqrt(6))
    return tidiness_gain + np.minimum(loss, MOST_CHANGE * loss - change) > 0


def _tidiness_gain(surface: Surface, edge: Indices, turned: Indices) -> Floats:
    """How much less bent and less thin the faces would be."""
    twin = surface.twins[edge]
    # The quad's sides, in the order bc, ca, ad, db.
    sides = np.column_stack([next_half_edge(e, steps) for e in (edge, twin) for steps in (1, 2)])
    start, end = half_edges(surface.faces)
    lengths = length(surface.vertices[start] - surface.vertices[end])
    beyond = surface.face_normals[surface.twins[sides] // 3]
    outline = lengths[sides]

    def cost(crosses: Floats, owner: list[int], diagonal: Floats) -> Floats:
        normals = unit(crosses)
        bends = outline * (surface.twins[sides] >= 0) * _bend(dot(normals[:, owner], beyond))
        bend = bends.sum(axis=1) + diagonal * _bend(dot(normals[:, 0], normals[:, 1]))
        squares = outline**2 @ np.eye(2)[owner] + diagonal[:, None] ** 2
        thinness = squares / (3.5 * length(crosses) + 1e-6 * squares + 1e-30)
        return BEND_COST * bend + SLIVER_COST * thinness.sum(axis=1)

    before = cost(surface.crosses[np.column_stack([edge, twin]) // 3], [0, 0, 1, 1], lengths[edge])
    crosses = face_cross(surface.vertices, turned.reshape(-1, 3)).reshape(-1, 2, 3)
    diagonal = length(surface.vertices[turned[:, 0, 1]] - surface.vertices[turned[:, 0, 2]])
    return before - cost(crosses, [1, 0, 0, 1], diagonal)


def _bend(cosine: Floats) -> Floats:
    """In right angles, and far more for a fold."""
    return np.arccos(cosine.clip(-1, 1)) / (np.pi / 2) + FOLD_COST * (FOLDED - cosine).clip(min=0)


def accuracy_gain(fitting: Fitting, pair: Indices, turned: Indices) -> Floats:
    """How much nearer to their points the turned faces would be, judged on a sample."""
    surface, count = fitting.surface, len(fitting.surface.faces)
    # The points are in random order, so the first few of a face are a fair sample.
    share = np.minimum(1, POINTS_PER_FACE / fitting.counts.clip(min=1))[fitting.face]
    sample = np.flatnonzero((np.arange(len(share)) < share * len(share)) & fitting.pulls)
    place, member = members(fitting.face[sample], count, pair.ravel())
    quad, point = place // 2, sample[member]
    points, weight = fitting.target.points[point], 1 / share[point]

    squared = [nearest_on_faces(points, surface.vertices, turned[quad, k])[0] for k in (0, 1)]
    nearer = 2 * quad + (squared[1] < squared[0])
    normals = unit(face_cross(surface.vertices, turned.reshape(-1, 3)))[nearer]
    side = np.sign(dot(points - surface.vertices[turned[quad, 0, 1]], normals))
    after = side * np.sqrt(np.minimum(*squared))

    total = np.bincount(quad, weight, len(pair)) + 1

    def loss(heights: Floats) -> Floats:
        near = heights.clip(-fitting.tolerance, fitting.tolerance)
        shift = REFIT * np.bincount(quad, weight * near, len(pair)) / total
        return np.bincount(quad, weight * fitting.loss(heights - shift[quad]), len(pair)).astype(
            float
        )

    return loss(fitting.heights[point]) - loss(after)
