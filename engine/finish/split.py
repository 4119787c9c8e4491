"""Adds a vertex on each edge whose faces miss their points badly."""

import numpy as np
from scipy import sparse

from ..geometry import Floats, Indices, dot, half_edges, length, next_half_edge, unit
from ..groups import first_disjoint
from ..surface import Surface
from .fitting import Fitting
from .seam import held

PLACES = np.array([0.25, 0.5, 0.75])  # Along an edge
DOUBT = 0.7  # In points. Keeps a stray or two from drawing out a spike.
SHORTEST = 0.15  # Edge
FAR = 0.5  # A point pulls no harder for being further off than this.


def split_edges(fitting: Fitting, least_gain: float, most: int) -> Fitting:
    surface = fitting.surface
    gain, place, shift = _best_splits(fitting)
    start, end = half_edges(surface.faces)
    edge = np.flatnonzero(
        (gain > least_gain)
        & (surface.twins < np.arange(len(gain)))
        & (length(surface.vertices[start] - surface.vertices[end]) > SHORTEST)
    )
    edge = edge[np.argsort(-gain[edge], kind="stable")]
    claims = np.column_stack([edge // 3, surface.neighbours.flat[edge]]).tolist()
    edge = edge[first_disjoint(claims, claims)[:most]]
    if not len(edge):
        return fitting

    def between(values: Floats) -> Floats:
        return values[start[edge]] + place[edge, None] * (values[end[edge]] - values[start[edge]])

    spots = between(surface.vertices)
    vertices = np.vstack([surface.vertices, held(spots, spots + shift[edge], fitting.target)])
    normals = np.vstack([surface.normals, unit(between(surface.normals))])
    faces = _divided(surface, edge, len(surface.vertices) + np.arange(len(edge)))
    return fitting.edited(Surface(vertices, normals, faces))


def _divided(surface: Surface, edge: Indices, new: Indices) -> Indices:
    """Each face keeps its number for one half, and the other halves come last."""
    has_twin = surface.twins[edge] >= 0
    half_edge, new = np.append(edge, surface.twins[edge[has_twin]]), np.append(new, new[has_twin])
    faces, halves = surface.faces.copy(), surface.faces[half_edge // 3]
    faces.flat[next_half_edge(half_edge)] = new
    halves[np.arange(len(new)), half_edge % 3] = new
    return np.vstack([faces, halves])


def _best_splits(fitting: Fitting) -> tuple[Floats, Floats, Floats]:
    """For each half-edge: the loss that a new vertex would save, its place, and its move."""
    surface, distance = fitting.surface, fitting.distance
    count = len(surface.faces)
    pull = fitting.offsets / np.maximum(distance / FAR, 1)[:, None]
    trust = fitting.pulls * fitting.trust(length(pull))
    # How far each point's spot would follow the new vertex, as (point, side, place).
    own, following = fitting.weights[:, :, None], fitting.weights[:, [1, 2, 0], None]
    follows = np.minimum(own / (1 - PLACES), following / PLACES).reshape(-1, 9)
    rows = np.arange(len(distance) + 1)

    def by_edge(values: Floats, factor: Floats) -> Floats:
        by_face = sparse.csc_array((factor, fitting.face, rows), (count, len(factor)))
        sums = (by_face @ values).reshape(-1, len(PLACES))
        return sums + np.where(surface.twins[:, None] < 0, 0, sums[surface.twins, ::-1])

    force = np.stack([by_edge(follows, trust * axis) for axis in pull.T], axis=-1)
    squares = follows**2
    support = by_edge(squares, 1.0 * fitting.pulls)
    inertia = by_edge(squares, trust) * (1 + DOUBT / (support + 1e-9)) + 1e-9
    gain = dot(force, force) / inertia
    best = np.arange(len(gain)), gain.argmax(axis=1)
    return gain[best], PLACES[best[1]], force[best] / inertia[best][:, None]
