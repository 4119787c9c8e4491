"""The result of a generation."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from .errors import MeshFlowError
from .files.write import write_mesh
from .geometry import Floats, Indices

NO_TRIANGLE = "The model's edges make no triangle, so there is no mesh."


@dataclass(frozen=True, eq=False)
class Mesh:
    """A mesh in the source's own units and axes."""

    vertices: Floats  # (v, 3)
    normals: Floats  # (v, 3), unit length, as the network decoded them
    faces: Indices  # (f, 3), anticlockwise when seen from outside
    warnings: list[str]
    error: float  # The mean distance from the source to the mesh, in the source's units
    coverage: float  # The share of the source that lies close to the mesh
    polygons: list[list[int]] = field(default_factory=list)  # The faces, with pairs made quads
    colours: Floats | None = None  # (v, 3) sRGB, from 0 to 1

    def __post_init__(self) -> None:
        if not self.polygons:
            object.__setattr__(self, "polygons", self.faces.tolist())

    @classmethod
    def empty(cls) -> Self:
        """What the paper's face rule gives for edges without a 3-cycle."""
        nothing = np.empty((0, 3))
        return cls(nothing, nothing, nothing.astype(np.int64), [NO_TRIANGLE], np.inf, 0)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes .ply, .obj, .glb or .stl, by the suffix. The file appears whole or not at all."""
        if not len(self.faces):
            raise MeshFlowError(NO_TRIANGLE)
        write_mesh(Path(path), self.vertices, self.faces, self.polygons, self.colours)


def save_triangles(path: str | os.PathLike[str], vertices: Floats, faces: Indices) -> None:
    if not len(faces):
        raise MeshFlowError(NO_TRIANGLE)
    write_mesh(Path(path), vertices, faces)
