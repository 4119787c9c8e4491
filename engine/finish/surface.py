"""The mesh while it is being finished."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Floats, Indices, face_cross, length, points_on_faces


@dataclass(frozen=True)
class Surface:
    vertices: Floats
    normals: Floats  # As the network decoded them.
    faces: Indices

    def with_faces(self, faces: Indices) -> "Surface":
        """The given faces, and only the vertices that they use."""
        used, renumbered = np.unique(faces, return_inverse=True)
        return Surface(self.vertices[used], self.normals[used], renumbered.reshape(-1, 3))

    def scatter(self, count: int, rng: np.random.Generator) -> tuple[Indices, Floats, Floats]:
        """About `count` spots, at least one on each face: their faces, weights and positions."""
        area = length(face_cross(self.vertices, self.faces))
        face = np.repeat(np.arange(len(area)), 1 + (area * count / area.sum()).astype(int))
        weights = rng.dirichlet(np.ones(3), len(face))
        return face, weights, points_on_faces(self.vertices, self.faces[face], weights)
