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
    half_edges,
    length,
    next_half_edge,
    sum_rows,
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
    start, end = half_edges(surface.faces)
    ends = np.column_stack([start[edge], end[edge]])
    planes = _Planes(surface)
    position, rough_cost = planes.best_positions(ends, target)
    chosen = np.argsort(rough_cost, kind="stable")[:count]
    edge, ends, position = edge[chosen], ends[chosen], position[chosen]
    folds, growth = _reshaping(surface, ends, position)
    cost = planes.costs(ends, position, loss) + growth * loss(np.sqrt(growth) / 4)
    span = surface.vertices[ends[:, 0]] - surface.vertices[ends[:, 1]]
    allowed = _keeps_topology(surface, edge) & collapse_keeps_seam(surface, target, edge)
    order = np.argsort(cost + LENGTH_COST * dot(span, span), kind="stable")
    return Collapses(ends[order], position[order], cost[order], allowed[order], folds[order])


def collapse(
    surface: Surface, ends: Indices, position: Floats, most: int
) -> tuple[Surface, Indices]:
    """Collapses, in order, edges that share no face. Also gives each old face a new one nearby."""
    count = len(surface.vertices)
    place, corner = members(surface.faces.ravel(), count, ends.ravel())
    around = surface.faces[corner // 3].ravel().tolist()
    cuts = (3 * np.searchsorted(place // 2, np.arange(len(ends) + 1))).tolist()
    chosen = first_disjoint(ends.tolist(), (around[a:b] for a, b in pairwise(cuts)))[:most]
    kept, gone = ends[chosen].T
    vertices, normals, merged = surface.vertices.copy(), surface.normals.copy(), np.arange(count)
    vertices[kept], merged[gone] = position[chosen], kept
    normals[kept] = unit(normals[kept] + normals[gone])
    faces = merged[surface.faces]
    stays = (faces != faces[:, [1, 2, 0]]).all(axis=1)
    any_face = np.zeros(count, np.int64)
    any_face[faces[stays]] = np.arange(np.count_nonzero(stays))[:, None]
    new_face = np.where(stays, np.cumsum(stays) - 1, any_face[np.median(faces, axis=1).astype(int)])
    return Surface(vertices, normals, faces).with_faces(faces[stays]), new_face


class _Planes:
    """The planes that hold each vertex: those of its faces, and a fence along each border."""

    def __init__(self, surface: Surface) -> None:
        self.vertices = surface.vertices
        start, end = half_edges(surface.faces)
        along, border = self.vertices[end] - self.vertices[start], surface.twins < 0
        normals, sides = np.repeat(surface.face_normals, 3, axis=0), length(along)
        fence = unit(cross(along[border], normals[border]))
        self.vertex = np.concatenate([start, start[border], end[border]])
        self.normal = np.vstack([normals, fence, fence])
        self.area = np.concatenate([np.repeat(surface.areas, 3), *[FENCE * sides[border]] * 2])
        longest = np.repeat(sides.reshape(-1, 3).max(axis=1), 3)
        self.slack = np.repeat([0, BORDER_DOUBT], [len(start), 2 * len(fence)])
        self.span = np.concatenate([longest, *[2 * sides[border]] * 2])

    def best_positions(self, ends: Indices, target: Target) -> tuple[Floats, Floats]:
        """Where each edge's merged vertex is nearest to the planes, and its squared distance."""
        weighted = self.normal * (self.area + RIM * self.span)[:, None]
        forms = np.einsum("ni,nj->nij", weighted, self.normal).reshape(-1, 9)
        first, second = sum_rows(forms, self.vertex, len(self.vertices)).reshape(-1, 3, 3)[ends.T]
        origin = self.vertices[ends[:, 0]]
        along = self.vertices[ends[:, 1]] - origin
        both, pull = first + second, np.einsum("nij,nj->ni", second, along)
        # In directions that no plane decides, stay at the best place on the edge itself.
        resistance = np.einsum("ni,nij,nj->n", along, both, along)
        on_edge = along * (dot(pull, along) / (resistance + 1e-12))[:, None]
        hold = ANCHORING * np.trace(both, axis1=1, axis2=2) + 1e-12
        system = both + hold[:, None, None] * np.eye(3)
        force = pull + hold[:, None] * on_edge
        inner = np.minimum(origin, self.vertices[ends[:, 1]])  # Its x is the nearer to any seam.
        pin = PIN * hold / ANCHORING * on_seam(inner, target)
        system[:, 0, 0] += pin
        force[:, 0] -= pin * origin[:, 0]
        move = np.linalg.solve(system, force[..., None])[..., 0]
        cost = np.einsum("ni,nij,nj->n", move, both, move) + dot(along - 2 * move, pull)
        return held(inner, origin + move, target), cost + LENGTH_COST * dot(along, along)

    def costs(self, ends: Indices, position: Floats, loss: Loss) -> Floats:
        place, plane = members(self.vertex, len(self.vertices), ends.ravel())
        move = position[place // 2] - self.vertices[self.vertex[plane]]
        height = (np.abs(dot(move, self.normal[plane])) - self.slack[plane]).clip(min=0)
        # A face that moves also uncovers a strip of its neighbours.
        area = self.area[plane] + self.span[plane] * height / 2
        return np.bincount(place // 2, area * loss(height / np.sqrt(6)), len(ends)).astype(float)


def _keeps_topology(surface: Surface, edge: Indices) -> Mask:
    """Collapsing must pinch no handle or border, and flatten no tetrahedron or lone triangle."""
    start, end = half_edges(surface.faces)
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
    corners = surface.faces.ravel()
    place, corner = members(corners, len(surface.vertices), ends.ravel())
    edge, other = place // 2, ends.ravel()[place ^ 1]
    b, c = corners[next_half_edge(corner)], corners[next_half_edge(corner, 2)]
    u, v = surface.vertices[b] - position[edge], surface.vertices[c] - position[edge]
    after, face, stays = cross(u, v), corner // 3, (b != other) & (c != other)
    size, before = length(after), surface.areas[face]
    least = LEAST_ALIGNMENT * size + 1e-4 * (dot(u, u) + dot(v, v))
    folds = stays & (dot(after, surface.face_normals[face]) < least) & (before > 1e-4)
    growth = np.where(stays, size / 2 - before, -before / 2)  # A face that goes is listed twice.
    return np.bincount(edge, folds, len(ends)) > 0, np.bincount(edge, growth, len(ends)).clip(min=0)
