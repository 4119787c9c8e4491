"""The result of a generation."""

import os
from dataclasses import dataclass
from pathlib import Path

from .files.write import write_mesh
from .geometry import Floats, Indices


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles in the source's own units and axes."""

    vertices: Floats  # (v, 3)
    normals: Floats  # (v, 3), unit length, as the network decoded them
    faces: Indices  # (f, 3), anticlockwise when seen from outside
    warnings: list[str]
    error: float  # The mean distance from the source to the mesh, in the source's units
    coverage: float  # The share of the source that lies close to the mesh

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes .ply, .obj, .glb or .stl, by the suffix. The file appears whole or not at all."""
        write_mesh(Path(path), self.vertices, self.faces)
