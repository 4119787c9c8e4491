"""The mesh while it is being repaired and finished."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .geometry import (
    Floats,
    Indices,
    dot,
    face_cross,
    length,
    points_on_faces,
    twin_half_edges,
    unit,
    vertex_parts,
    vertices_of,
)


@dataclass(frozen=True)
class Surface:
    vertices: Floats
    normals: Floats  # As the network decoded them.
    faces: Indices

    @cached_property
    def twins(self) -> Indices:
        return twin_half_edges(self.faces)

    @cached_property
    def edges(self) -> Indices:
        """One half-edge for each edge."""
        return np.flatnonzero(self.twins < np.arange(len(self.twins)))

    @cached_property
    def neighbours(self) -> Indices:
        """The face across each face's three sides. At a border it is the face itself."""
        return np.where(self.twins < 0, np.arange(len(self.twins)), self.twins).reshape(-1, 3) // 3

    @cached_property
    def parts(self) -> Indices:
        """Each face's connected part, numbered from 0."""
        return vertex_parts(self.faces, len(self.vertices))[self.faces[:, 0]]

    @cached_property
    def crosses(self) -> Floats:
        return face_cross(self.vertices, self.faces)

    @cached_property
    def areas(self) -> Floats:
        return length(self.crosses) / 2

    @cached_property
    def face_normals(self) -> Floats:
        return unit(self.crosses)

    @cached_property
    def bend_cosines(self) -> Floats:
        """Between each face's normal and those of its three neighbours."""
        return dot(self.face_normals[:, None], self.face_normals[self.neighbours])

    def with_faces(self, faces: Indices) -> "Surface":
        """The given faces, and only the vertices that they use, in the same order."""
        used = vertices_of(faces, len(self.vertices))
        return Surface(self.vertices[used], self.normals[used], (np.cumsum(used) - 1)[faces])

    def with_vertices(self, vertices: Floats) -> "Surface":
        moved = replace(self, vertices=vertices)
        vars(moved)["twins"] = self.twins  # The faces are the same, so this stays true.
        return moved

    def spot_areas(self, face: Indices) -> Floats:
        """The area that each scattered spot stands for."""
        return (self.areas / np.bincount(face))[face]

    def scatter(self, count: int, rng: np.random.Generator) -> tuple[Indices, Floats]:
        """About `count` spots, at least one on each face: their faces and positions."""
        share = self.areas / max(self.areas.sum(), 1e-30)
        face = np.repeat(np.arange(len(share)), 1 + (share * count).astype(int))
        weights = rng.dirichlet(np.ones(3), len(face))
        return face, points_on_faces(self.vertices, self.faces[face], weights)
