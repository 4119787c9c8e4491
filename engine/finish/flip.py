"""Turns an edge to join the other two corners of its faces, where that suits the cloud better."""

import numpy as np

from ..geometry import (
    Floats,
    Indices,
    Mask,
    cross,
    dot,
    length,
    next_half_edge,
    take,
    undirected_keys,
    unit,
    vertices_of,
)
from ..groups import first_disjoint, members
from ..spatial.planes import Planes
from ..surface import Surface
from .fitting import Fitting
from .seam import flip_keeps_seam

POINTS_PER_FACE = 12
MOST_CHANGE = 3.0  # Times the loss
REFIT = 0.4  # The share of a quad's mean offset that the next fit will remove
FOLDED = -0.85  # The cosine between the normals of two faces that lie back to back

# Costs are in vertices.
FOLD_COST = 1e4
BEND_COST = 3.0  # Of a unit length of right-angled crease
SLIVER_COST = 0.02
FLIP_COST = 0.2  # The network's choice stands unless another is clearly better.


def flip_edges(fitting: Fitting) -> Fitting:
    surface = fitting.surface
    edge, turned = flippable(fitting)
    pair = surface.faces_beside(edge)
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
    return fitting.recut(faces), chosen


def flippable(fitting: Fitting) -> tuple[Indices, Indices]:
    """Half-edges a → b between corners c and d, and the faces (a, d, c), (b, c, d) they'd give."""
    surface = fitting.surface
    quads = surface.quads_round(surface.inner_edges)
    turned, d, c = quads[:, [[0, 1, 3], [2, 3, 1]]], quads[:, 1], quads[:, 3]
    is_new = (c != d) & ~surface.are_joined(c, d)
    free = np.flatnonzero(is_new & flip_keeps_seam(surface, fitting.target, turned))
    return surface.inner_edges[free], take(turned, free)


def _could_gain(fitting: Fitting, pair: Indices, turned: Indices, tidiness_gain: Floats) -> Mask:
    """Not where there is too little loss to save, or the flip would move the faces far more."""
    surface = fitting.surface
    loss = np.bincount(fitting.face, fitting.loss(fitting.distance), len(surface.faces))
    loss, points = take(loss, pair).sum(axis=1), take(fitting.counts, pair).sum(axis=1)
    a, d, c, b = (take(surface.vertices, row) for row in (*turned[:, 0].T, turned[:, 1, 0]))
    between_diagonals = dot(c - a, unit(cross(b - a, d - c)))
    change = points * fitting.loss(between_diagonals / np.sqrt(6))
    return tidiness_gain + np.minimum(loss, MOST_CHANGE * loss - change) > 0


def _tidiness_gain(surface: Surface, edge: Indices, turned: Indices) -> Floats:
    """How much less bent and less thin the faces would be."""
    twin = surface.twins[edge]
    # The quad's sides, in the order bc, ca, ad, db.
    sides = np.array([next_half_edge(e, steps) for e in (edge, twin) for steps in (1, 2)]).T
    outline, across = take(surface.lengths, sides), take(surface.twins, sides)
    beyond, hinges = take(surface.face_normals, across // 3), outline * (across >= 0)

    def cost(crosses: Floats, owner: list[int], diagonal: Floats) -> Floats:
        normals = unit(crosses)
        bend = dot(hinges, _bend(dot(normals[:, owner], beyond)))
        bend += diagonal * _bend(dot(normals[:, 0], normals[:, 1]))
        squares = outline**2 @ np.eye(2)[owner] + diagonal[:, None] ** 2
        thinness = squares / (3.5 * length(crosses) + 1e-6 * squares + 1e-30)
        return BEND_COST * bend + SLIVER_COST * (thinness[:, 0] + thinness[:, 1])

    crosses = take(surface.crosses, surface.faces_beside(edge))
    a, d, c = take(surface.vertices, turned).transpose(2, 0, 1, 3)
    before = cost(crosses, [0, 0, 1, 1], surface.lengths[edge])
    return before - cost(cross(d - a, c - a), [1, 0, 0, 1], length(d[:, 0] - c[:, 0]))


def _bend(cosine: Floats) -> Floats:
    """In right angles, and far more for a fold."""
    return np.arccos(cosine.clip(-1, 1)) / (np.pi / 2) + FOLD_COST * (FOLDED - cosine).clip(min=0)


def accuracy_gain(fitting: Fitting, pair: Indices, turned: Indices) -> Floats:
    """How much nearer to their points the turned faces would be, judged on a sample."""
    surface, count = fitting.surface, len(fitting.surface.faces)
    # The points are in random order, so the first few of a face are a fair sample.
    share = np.minimum(1, POINTS_PER_FACE / fitting.counts.clip(min=1))
    limit = vertices_of(pair, count) * share * len(fitting.face)
    sample = np.flatnonzero((np.arange(len(fitting.face)) < limit[fitting.face]) & fitting.pulls)
    place, member = members(fitting.face[sample], count, pair.ravel())
    quad, point = place // 2, sample[member]
    points, weight = take(fitting.target.points, point), 1 / share[pair.ravel()][place]

    planes = Planes(take(surface.vertices, turned.reshape(-1, 3)))
    first, second = planes.locate(points, 2 * quad), planes.locate(points, 2 * quad + 1)
    side = np.where(second.squared < first.squared, second.height, first.height)
    after = np.copysign(np.sqrt(np.minimum(first.squared, second.squared)), side)

    def sums(values: Floats | float) -> Floats:
        return np.bincount(quad, weight * values, len(pair)).astype(float)

    def loss(heights: Floats) -> Floats:
        shift = REFIT * sums(heights.clip(-fitting.tolerance, fitting.tolerance)) / total
        return sums(fitting.loss(heights - shift[quad]))

    total = sums(1) + 1
    return loss(fitting.heights[point]) - loss(after)
