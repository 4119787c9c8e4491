"""A bare triangle mesh, with no promise about its topology."""

from typing import NamedTuple

import numpy as np

from .geometry import (
    Floats,
    Indices,
    draw_on_faces,
    edge_keys,
    face_areas,
    half_edges,
    unique_edges,
    vertices_of,
)


class Triangles(NamedTuple):
    vertices: Floats
    faces: Indices

    def with_used_vertices(self) -> "Triangles":
        used = vertices_of(self.faces, len(self.vertices))
        return Triangles(self.vertices[used], (np.cumsum(used) - 1)[self.faces])

    def compacted(self) -> "Triangles":
        """Without repeated faces, faces with a repeated corner, and the vertices left over."""
        faces = self.faces[(self.faces != np.roll(self.faces, 1, axis=1)).all(axis=1)]
        keys = np.sort(faces, axis=1) @ np.array([1 << 42, 1 << 21, 1])
        first = np.sort(np.unique(keys, return_index=True)[1])
        return Triangles(self.vertices, faces[first]).with_used_vertices()

    def is_manifold(self) -> bool:
        """Whether each edge has at most one face on each side."""
        keys = edge_keys(*half_edges(self.faces))
        return len(np.unique(keys)) == len(keys)

    def edges(self) -> Indices:
        return unique_edges(self.faces)

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Random points, even by area."""
        return draw_on_faces(self.vertices, self.faces, face_areas(*self), count, rng)[0]
