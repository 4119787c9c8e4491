"""Adds a vertex on each edge whose faces miss their points badly."""

import numpy as np
from scipy import sparse

from ..geometry import Floats, Indices, dot, next_half_edge, take, unit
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
    start, end, edge = surface.starts, surface.ends, surface.edges
    edge = edge[(gain[edge] > least_gain) & (surface.lengths[edge] > SHORTEST)]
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
    surface, point = fitting.surface, np.flatnonzero(fitting.pulls)
    face, weights, distance = (
        fitting.face[point],
        take(fitting.weights, point),
        fitting.distance[point],
    )
    pull = take(fitting.target.points, point) - fitting.spots(point)
    pull /= np.maximum(distance / FAR, 1)[:, None]
    trust = fitting.trust(np.minimum(distance, FAR))
    # How far each point's spot would follow the new vertex, as (side, place, point).
    own, following, places = weights.T[:, None], weights.T[[1, 2, 0], None], PLACES[:, None]
    follows = np.minimum(own / (1 - places), following / places).reshape(9, -1).T.copy()
    by_face = sparse.csc_array(
        (trust, face, np.arange(len(face) + 1)), (len(surface.faces), len(face))
    )

    def by_edge(values: Floats, factor: Floats) -> Floats:
        by_face.data = factor
        sums = (by_face @ values).reshape(-1, len(PLACES))
        return sums + (surface.twins[:, None] >= 0) * sums.take(surface.twins, axis=0)[:, ::-1]

    force = np.stack([by_edge(follows, trust * axis) for axis in pull.T], axis=-1)
    squares = follows**2
    support = by_edge(squares, np.ones(len(face)))
    inertia = by_edge(squares, trust) * (1 + DOUBT / (support + 1e-9)) + 1e-9
    gain = dot(force, force) / inertia
    best = np.arange(len(gain)), gain.argmax(axis=1)
    return gain[best], PLACES[best[1]], force[best] / inertia[best][:, None]
