"""Runs a mesh through a model's VAE, and measures what comes back."""

import os
from dataclasses import dataclass

import numpy as np

from .errors import MeshFlowError
from .generate.proposal import Model
from .geometry import Floats, Indices, face_areas, length, undirected_keys, unique_edges
from .mesh import save_triangles
from .recover.paper_rule import paper_faces
from .shape import Shape
from .surface import Surface


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """The decoder's own mesh, by the paper's face rule, in the source's units and axes."""

    vertices: Floats
    faces: Indices  # There may be none.
    edge_f1: float
    vertex_error: float  # The mean distance from each vertex to its decoded place
    size: float  # The longest side of the source's bounding box

    def save(self, path: str | os.PathLike[str]) -> None:
        save_triangles(path, self.vertices, self.faces)


def reconstruct(model: Model, shape: Shape, up: str, rng: np.random.Generator) -> Reconstruction:
    vertices, faces = clean_mesh(shape)
    decoded = model.reconstruct(vertices, faces, up, rng)
    wanted, found = (undirected_keys(*edges.T) for edges in (unique_edges(faces), decoded.edges))
    result = Surface(decoded.vertices, decoded.normals, faces).with_faces(paper_faces(*decoded))
    return Reconstruction(
        result.vertices,
        result.faces,
        edge_f1=2 * len(np.intersect1d(wanted, found)) / (len(wanted) + len(found)),
        vertex_error=float(length(decoded.vertices[: len(vertices)] - vertices).mean()),
        size=float(np.ptp(vertices, axis=0).max()),
    )


def clean_mesh(shape: Shape) -> tuple[Floats, Indices]:
    """Welded, without flat or repeated faces and unused vertices, and otherwise in its order."""
    if shape.faces is None:
        raise MeshFlowError("Only a mesh can be reconstructed, and this has no faces.")
    points = shape.points.astype(np.float64)
    if not np.isfinite(points[shape.faces]).all():
        raise MeshFlowError("The mesh has vertices whose coordinates are not finite numbers.")
    _, first, copy_of = np.unique(points, axis=0, return_index=True, return_inverse=True)
    faces = first[copy_of.ravel()][shape.faces]
    faces = faces[face_areas(points, faces) > 0]
    if not len(faces):
        raise MeshFlowError("The mesh's faces have no area.")
    faces = faces[np.sort(np.unique(np.sort(faces), axis=0, return_index=True)[1])]
    used = np.unique(faces)
    return points[used], np.searchsorted(used, faces)
