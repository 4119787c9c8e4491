"""Reads STL and GLB files, through trimesh."""

import io
from pathlib import Path

from ..errors import MeshFlowError
from ..shape import Shape, join_placed


def read_scene(path: Path) -> Shape:
    import trimesh  # Slow to import, and other formats do without.

    # Given only bytes, the loader cannot follow the file's references to other files.
    data, kind = io.BytesIO(path.read_bytes()), path.suffix[1:].lower()
    scene = trimesh.load_scene(data, file_type=kind, process=False, skip_materials=True)
    pieces = {
        name: Shape(item.vertices, faces=getattr(item, "faces", None))
        for name, item in scene.geometry.items()
        if isinstance(item, trimesh.Trimesh | trimesh.PointCloud) and len(item.vertices)
    }
    nodes = (scene.graph[node] for node in scene.graph.nodes_geometry)
    placed = [(pieces[name], matrix) for matrix, name in nodes if name in pieces]
    if not placed:
        raise MeshFlowError("it has no faces or points")
    return join_placed(placed)
