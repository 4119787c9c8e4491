"""The mesh while it is being repaired and finished."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .geometry import (
    Floats,
    Indices,
    Mask,
    blend,
    cross,
    dot,
    length,
    take,
    twin_half_edges,
    undirected_keys,
    unit,
    vertex_parts,
    vertices_of,
)
from .groups import Groups
from .spatial.crossings import crossing_pairs
from .spatial.planes import Planes

CROSSING_MARGIN = 5e-4
# What only the faces decide, and so stays true when vertices move
TOPOLOGY = (
    "ends",
    "apexes",
    "twins",
    "edges",
    "inner_edges",
    "neighbours",
    "fans",
    "parts",
    "_keys",
)


@dataclass(frozen=True)
class Surface:
    """Half-edge h belongs to face h // 3, and runs from its corner h % 3 to the next."""

    vertices: Floats
    normals: Floats  # As the network decoded them.
    faces: Indices

    @cached_property
    def starts(self) -> Indices:
        return self.faces.ravel()

    @cached_property
    def ends(self) -> Indices:
        return self.faces.take([1, 2, 0], axis=1).ravel()

    @cached_property
    def apexes(self) -> Indices:
        """The vertex opposite each half-edge."""
        return self.faces.take([2, 0, 1], axis=1).ravel()

    @cached_property
    def twins(self) -> Indices:
        return twin_half_edges(self.faces)

    @cached_property
    def edges(self) -> Indices:
        """One half-edge for each edge."""
        return np.flatnonzero(self.twins < np.arange(len(self.twins)))

    @cached_property
    def inner_edges(self) -> Indices:
        """One half-edge for each edge with two faces."""
        return np.flatnonzero(self.twins > np.arange(len(self.twins)))

    @cached_property
    def fans(self) -> Groups:
        """The half-edges that start at each vertex."""
        return Groups(self.starts, len(self.vertices))

    @cached_property
    def neighbours(self) -> Indices:
        """The face across each face's three sides. At a border it is the face itself."""
        return np.where(self.twins < 0, np.arange(len(self.twins)), self.twins).reshape(-1, 3) // 3

    @cached_property
    def parts(self) -> Indices:
        """Each face's connected part, numbered from 0."""
        return vertex_parts(self.faces, len(self.vertices))[self.faces[:, 0]]

    @cached_property
    def corners(self) -> Floats:
        """(f, 3, 3)"""
        return take(self.vertices, self.faces)

    @cached_property
    def lengths(self) -> Floats:
        """Of the half-edges."""
        return length(take(self.vertices, self.ends) - take(self.vertices, self.starts))

    @cached_property
    def crosses(self) -> Floats:
        a, b, c = self.corners.swapaxes(0, 1)
        return cross(b - a, c - a)

    @cached_property
    def planes(self) -> Planes:
        return Planes(self.corners)

    @cached_property
    def areas(self) -> Floats:
        return length(self.crosses) / 2

    @cached_property
    def face_normals(self) -> Floats:
        return unit(self.crosses)

    @cached_property
    def bend_cosines(self) -> Floats:
        """Between each face's normal and those of its three neighbours."""
        return dot(self.face_normals[:, None], take(self.face_normals, self.neighbours))

    @cached_property
    def crossings(self) -> Indices:
        """(n, 2) faces that pass through each other."""
        return crossing_pairs(self.vertices, self.faces, CROSSING_MARGIN)

    @property
    def crossing_share(self) -> float:
        return len(np.unique(self.crossings)) / len(self.faces)

    def crossings_among(self, face: Indices) -> Indices:
        """Only the pairs that include one of these."""
        return crossing_pairs(self.vertices, self.faces, CROSSING_MARGIN, face)

    @cached_property
    def _keys(self) -> Indices:
        return np.sort(undirected_keys(self.starts[self.edges], self.ends[self.edges]))

    def are_joined(self, a: Indices, b: Indices) -> Mask:
        """Whether an edge joins each pair of vertices."""
        wanted = undirected_keys(a, b)
        return self._keys.take(self._keys.searchsorted(wanted), mode="clip") == wanted

    def tips(self, edge: Indices) -> tuple[Floats, Floats]:
        """Where these half-edges start and end."""
        return take(self.vertices, self.starts[edge]), take(self.vertices, self.ends[edge])

    def faces_beside(self, edge: Indices) -> Indices:
        """(n, 2), for inner half-edges."""
        return np.array([edge, self.twins[edge]]).T // 3

    def quads_round(self, edge: Indices) -> Indices:
        """The (n, 4) quads that have these half-edges as the diagonal from corner 0 to corner 2."""
        right, left = self.apexes[self.twins[edge]], self.apexes[edge]
        return np.array([self.starts[edge], right, self.ends[edge], left]).T

    def with_faces(self, faces: Indices) -> "Surface":
        """The given faces, and only the vertices that they use, in the same order."""
        used = vertices_of(faces, len(self.vertices))
        return Surface(self.vertices[used], self.normals[used], (np.cumsum(used) - 1)[faces])

    def with_vertices(self, vertices: Floats) -> "Surface":
        moved = Surface(vertices, self.normals, self.faces)
        vars(moved).update({name: vars(self)[name] for name in TOPOLOGY if name in vars(self)})
        return moved

    def spot_areas(self, face: Indices) -> Floats:
        """The area that each scattered spot stands for."""
        return (self.areas / np.bincount(face))[face]

    def scatter(self, count: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
        """About `count` spots, at least one on each face: their faces and positions."""
        share = self.areas / max(float(self.areas.sum()), 1e-30)
        face = np.repeat(np.arange(len(share)), 1 + (share * count).astype(int))
        weights = rng.dirichlet(np.ones(3), len(face))
        return face, blend(take(self.corners, face), weights)
