"""Removes vertices by collapsing the edges that change the shape least."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..geometry import (
    Floats,
    Indices,
    Mask,
    cross,
    dot,
    inverses,
    length,
    outer,
    sum_rows,
    take,
    transform,
    unit,
    vertices_of,
)
from ..groups import first_disjoint, members
from ..surface import Surface
from ..target import Target
from .fitting import Fitting
from .seam import PIN, collapse_keeps_seam, held, on_seam

RIM = 0.02  # Every face counts as this much wider, or a thin plate's outline would be free to move.
LENGTH_COST = 1e-6  # Breaks ties on flat faces in favour of short edges.
LEAST_ALIGNMENT = 0.2  # The cosine of the most that a collapse may turn a face.
FENCE = 0.05  # Its height
BORDER_DOUBT = 0.15  # Points show a border only to within the gaps between them.
ANCHORING = 1e-3  # How firmly a merged vertex is held to its edge

Loss = Callable[[Floats], Floats]


class Collapses(NamedTuple):
    """Edges, cheapest first. The cost is a loss of distance, summed over area."""

    ends: Indices  # (n, 2)
    position: Floats
    cost: Floats
    keeps_topology: Mask
    folds: Mask


def rate_collapses(
    surface: Surface, fitting: Fitting, edge: Indices, count: int | None = None
) -> Collapses:
    """Of the given half-edges, or only of the `count` most promising.

    `fitting` sets the prices, and may be of an earlier surface.
    """
    loss, target = fitting.loss, fitting.target
    ends = np.array([surface.starts[edge], surface.ends[edge]]).T
    planes = _Planes(surface)
    position, rough_cost = planes.best_positions(ends, target)
    chosen = np.argsort(rough_cost)[:count]
    edge, ends, position = edge[chosen], ends.take(chosen, axis=0), take(position, chosen)
    folds, growth = _reshaping(surface, ends, position)
    cost = planes.costs(ends, position, loss) + growth * loss(np.sqrt(growth) / 4)
    allowed = _keeps_topology(surface, edge) & collapse_keeps_seam(surface, target, edge)
    order = np.argsort(cost + LENGTH_COST * surface.lengths[edge] ** 2, kind="stable")
    return Collapses(ends[order], position[order], cost[order], allowed[order], folds[order])


def collapse(
    surface: Surface, ends: Indices, position: Floats, most: int
) -> tuple[Surface, Indices]:
    """Collapses, in order, edges that share no face. Also gives each old face a new one nearby."""
    count = len(surface.vertices)
    place, corner = surface.fans.members(ends.ravel())
    around = np.column_stack([surface.ends[corner], surface.apexes[corner]]).ravel().tolist()
    cuts = (2 * np.searchsorted(place // 2, np.arange(len(ends) + 1))).tolist()
    chosen = first_disjoint(ends.tolist(), (around[a:b] for a, b in pairwise(cuts)))[:most]
    kept, gone = ends[chosen].T
    vertices, normals, merged = surface.vertices.copy(), surface.normals.copy(), np.arange(count)
    vertices[kept], merged[gone] = position[chosen], kept
    normals[kept] = unit(normals[kept] + normals[gone])
    faces = merged[surface.faces]
    a, b, c = faces.T
    stays = (a != b) & (b != c) & (c != a)
    any_face = np.zeros(count, np.int64)
    any_face[faces[stays]] = np.arange(np.count_nonzero(stays))[:, None]
    new_face = np.where(stays, np.cumsum(stays) - 1, any_face[np.where(b == c, b, a)])
    return Surface(vertices, normals, faces).with_faces(faces[stays]), new_face


class _Planes:
    """The planes that hold each vertex: those of its faces, and a fence along each border."""

    def __init__(self, surface: Surface) -> None:
        self.vertices, border = surface.vertices, np.flatnonzero(surface.twins < 0)
        start, end, sides = surface.starts[border], surface.ends[border], surface.lengths[border]
        first, last = surface.tips(border)
        fences = unit(cross(last - first, take(surface.face_normals, border // 3)))
        longest = np.maximum.reduce([surface.lengths[side::3] for side in range(3)])
        self.normal = np.vstack([surface.face_normals, fences])
        self.area = np.concatenate([surface.areas, FENCE * sides])
        self.span = np.concatenate([longest, 2 * sides])
        self.slack = np.repeat([0, BORDER_DOUBT], [len(longest), len(border)])
        # Each vertex is listed with each of its planes.
        fence = len(longest) + np.arange(len(border))
        self.vertex = np.concatenate([surface.starts, start, end])
        self.plane = np.concatenate([np.arange(len(surface.starts)) // 3, fence, fence])

    def best_positions(self, ends: Indices, target: Target) -> tuple[Floats, Floats]:
        """Where each edge's merged vertex is nearest to the planes, and its squared distance."""
        forms = outer(self.normal * (self.area + RIM * self.span)[:, None], self.normal)
        rows = take(forms.reshape(-1, 9, order="F"), self.plane)
        forms = sum_rows(rows, self.vertex, len(self.vertices)).reshape(-1, 3, 3, order="F")
        origin, end = (take(self.vertices, vertex) for vertex in ends.T)
        along, second = end - origin, take(forms, ends[:, 1])
        both, pull = take(forms, ends[:, 0]) + second, transform(second, along)
        # In directions that no plane decides, stay at the best place on the edge itself.
        resistance = dot(along, transform(both, along))
        on_edge = along * (dot(pull, along) / (resistance + 1e-12))[:, None]
        hold = ANCHORING * np.einsum("nii->n", both) + 1e-12
        system, force = both.copy("F"), pull + hold[:, None] * on_edge
        for axis in range(3):
            system[:, axis, axis] += hold
        inner = np.minimum(origin, end)  # Its x is the nearer to any seam.
        pin = PIN * hold / ANCHORING * on_seam(inner, target)
        system[:, 0, 0] += pin
        force[:, 0] -= pin * origin[:, 0]
        move = transform(inverses(system), force)
        cost = dot(move, transform(both, move)) + dot(along - 2 * move, pull)
        return held(inner, origin + move, target), cost + LENGTH_COST * dot(along, along)

    def costs(self, ends: Indices, position: Floats, loss: Loss) -> Floats:
        place, entry = members(self.vertex, len(self.vertices), ends.ravel())
        edge, plane = place // 2, self.plane[entry]
        move = take(position, edge) - take(self.vertices, self.vertex[entry])
        height = np.maximum(np.abs(dot(move, take(self.normal, plane))) - self.slack[plane], 0)
        # A face that moves also uncovers a strip of its neighbours.
        area = self.area[plane] + self.span[plane] * height / 2
        return np.bincount(edge, area * loss(height / np.sqrt(6)), len(ends)).astype(float)


def _keeps_topology(surface: Surface, edge: Indices) -> Mask:
    """Collapsing must pinch no handle or border, and flatten no tetrahedron or lone triangle."""
    start, end = surface.starts, surface.ends
    count, a, b = len(surface.vertices), start[edge], end[edge]
    border = surface.twins < 0
    vertex, neighbour = np.append(start, end[border]), np.append(end, start[border])
    place, link = members(vertex, count, np.column_stack([a, b]).ravel())
    around = np.sort(place // 2 * count + neighbour[link])
    shared = np.bincount(around[1:][around[1:] == around[:-1]] // count, minlength=len(edge))
    inner, valence = ~border[edge], np.bincount(vertex, minlength=count)
    on_border = vertices_of(start[border], count)
    is_last = valence[a] + valence[b] <= np.where(inner & ~on_border[a] & ~on_border[b], 6, 4)
    return (shared == 1 + inner) & ~(inner & on_border[a] & on_border[b]) & ~is_last


def _reshaping(surface: Surface, ends: Indices, position: Floats) -> tuple[Mask, Floats]:
    """Whether any face that stays would turn too far or go flat, and how much area is added."""
    place, corner = surface.fans.members(ends.ravel())
    edge, other, face = place // 2, ends.ravel()[place ^ 1], corner // 3
    b, c, merged = surface.ends[corner], surface.apexes[corner], take(position, edge)
    u, v = take(surface.vertices, b) - merged, take(surface.vertices, c) - merged
    after, stays = cross(u, v), (b != other) & (c != other)
    size, before = length(after), surface.areas[face]
    least = LEAST_ALIGNMENT * size + 1e-4 * (dot(u, u) + dot(v, v))
    folds = stays & (dot(after, take(surface.face_normals, face)) < least) & (before > 1e-4)
    growth = (stays * (size - before) - before) / 2  # A face that goes is listed twice.
    return vertices_of(edge[folds], len(ends)), np.bincount(edge, growth, len(ends)).clip(min=0)
