"""Reads the meshes to train on, from a folder or a corpus archive."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError, first_line
from ..files.read import read_geometry
from ..geometry import Floats, Indices, face_areas
from ..triangles import Triangles

MESH_SUFFIXES = (".glb", ".gltf", ".obj", ".off", ".ply", ".stl")
FEWEST_VERTICES, MOST_VERTICES = 4, 50_000
VALIDATED = 5
GRID = 2**15  # Vertices that round to one place on it are one.

Report = Callable[[str], None]


def read_library(path: Path, report: Report) -> list[Triangles]:
    """Welded meshes, centred, whose longest side spans -1 to 1. Reports those that it skips."""
    if not path.exists():
        raise MeshFlowError(f"Cannot read {str(path)!r}: there is no such file or folder.")
    meshes = []
    for name, vertices, faces in _folder(path, report) if path.is_dir() else _archive(path):
        try:
            meshes.append(_normalised(vertices, faces))
        except MeshFlowError as error:
            report(f"Skipped {name!r}: {error}.")
    if not meshes:
        kinds = ", ".join(MESH_SUFFIXES)
        raise MeshFlowError(f"{str(path)!r} holds no mesh to train on. Meshes may be {kinds}.")
    return meshes


def hold_out(meshes: list[Triangles]) -> tuple[list[Triangles], list[Triangles]]:
    """Those to train on, and a few to validate on. A small library cannot spare any."""
    rows = np.random.default_rng(0).permutation(len(meshes))[:VALIDATED].tolist()
    is_large = len(meshes) >= 10 * VALIDATED
    kept = [mesh for row, mesh in enumerate(meshes) if not (is_large and row in rows)]
    return kept, [meshes[row] for row in rows]


def _folder(folder: Path, report: Report) -> Iterator[tuple[str, Floats, Indices]]:
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in MESH_SUFFIXES and not is_hidden:
            try:
                shape = read_geometry(path)
            except MeshFlowError as error:
                report(f"Skipped a file. {error}")
                continue
            faces = np.empty((0, 3), np.int64) if shape.faces is None else shape.faces
            yield str(path), shape.points, faces


def _archive(path: Path) -> Iterator[tuple[str, Floats, Indices]]:
    try:
        with np.load(path) as arrays:
            vertices = np.split(arrays["vertices"], arrays["vertex_offsets"][1:-1])
            faces = np.split(arrays["faces"], arrays["face_offsets"][1:-1])
            models = list(zip(arrays["names"].tolist(), vertices, faces, strict=True))
    except Exception as error:  # A wrong file meets errors of every type.
        reason = f"it is neither a folder nor a corpus archive ({first_line(error)})"
        raise MeshFlowError(f"Cannot read {str(path)!r}: {reason}.") from error
    return iter(models)


def _normalised(vertices: Floats, faces: Indices) -> Triangles:
    if not len(faces):
        raise MeshFlowError("it has no faces")
    if (
        vertices.shape[1:] != (3,)
        or faces.shape[1:] != (3,)
        or not 0 <= faces.min() <= faces.max() < len(vertices)
    ):
        raise MeshFlowError("its faces do not fit its vertices")
    if len(faces) > 2 * MOST_VERTICES:
        raise MeshFlowError(f"it has over {2 * MOST_VERTICES:,} triangles, so it is not low-poly")
    vertices, faces = Triangles(vertices.astype(float), faces.astype(int)).with_used_vertices()
    if not np.isfinite(vertices).all() or not face_areas(vertices, faces).any():
        raise MeshFlowError("its faces have no finite area")
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    vertices = (2 * vertices - low - high) / (high - low).max()
    keys = np.rint(vertices * GRID).astype(np.int64) @ np.array([1 << 40, 1 << 20, 1])
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    mesh = Triangles(vertices, first[group][faces]).compacted()
    if len(mesh.vertices) < FEWEST_VERTICES:
        raise MeshFlowError(f"it has fewer than {FEWEST_VERTICES} vertices")
    return mesh
