"""Reads the scene of a .gltf or .glb file, through trimesh.

trimesh is given a copy of the document with only its geometry, and buffers that are already
loaded. So it never opens a file itself, and what it would misread is mended or refused first.
"""

import io
import json
import struct
from pathlib import Path
from typing import Any

from ..errors import MeshFlowError
from ..limits import check_size
from ..shape import Shape, join_placed
from .gltf_buffers import Buffers
from .gltf_colours import Painter
from .gltf_document import Document, geometry_only

GLB_START = struct.Struct("<4sIII4x")  # The signature, version, file size and document size.


def read_gltf(path: Path) -> Shape:
    import trimesh  # Slow to import, and other formats do without.

    original, attached = open_document(path)
    document, primitives = geometry_only(original)
    check_size(*_stored_counts(document))
    buffers = Buffers(original, path.parent, attached)
    views = _own_buffers(document, original, buffers)

    text = io.BytesIO(json.dumps(document).encode())
    scene = trimesh.load_scene(text, "gltf", views, process=False, skip_materials=True)
    painter = Painter(original, buffers, path.parent)
    pieces = {
        name: painter.painted(
            Shape(item.vertices, faces=getattr(item, "faces", None)), primitives[int(name)]
        )
        for name, item in scene.geometry.items()
        if isinstance(item, trimesh.Trimesh | trimesh.PointCloud) and len(item.vertices)
    }
    nodes = (scene.graph[node] for node in scene.graph.nodes_geometry)
    placed = [(pieces[name], matrix) for matrix, name in nodes if name in pieces]
    if not placed:
        raise MeshFlowError("it has no faces or points")
    return join_placed(placed)


def _own_buffers(document: Document, original: Document, buffers: Buffers) -> dict[str, memoryview]:
    """Gives each accessor a buffer, so that nothing else in the file has to be sound."""
    views, document["buffers"], document["bufferViews"] = {}, [], []
    for index, accessor in enumerate(document["accessors"]):
        view = original["bufferViews"][accessor["bufferView"]]
        views[str(index)], accessor["bufferView"] = buffers.view(accessor["bufferView"]), index
        document["buffers"].append({"uri": str(index), "byteLength": view["byteLength"]})
        document["bufferViews"].append(view | {"buffer": index, "byteOffset": 0})
    return views


def open_document(path: Path) -> tuple[Document, memoryview]:
    """The document, and the binary data that follows it in a GLB file."""
    with path.open("rb") as file:
        start = file.read(GLB_START.size)
        if start.decode("utf-8-sig", "replace").lstrip()[:1] in ("{", ""):
            return _parse(start + file.read()), memoryview(b"")
        if not start.startswith(b"glTF"):
            raise MeshFlowError("it does not start like a glTF file")
        _, version, size, document_size = GLB_START.unpack(start.ljust(GLB_START.size, b"\xff"))
        if max(size, document_size) > path.stat().st_size:
            raise MeshFlowError("it is cut short")
        if version != 2:
            raise MeshFlowError("only glTF 2 can be read")
        return _parse(file.read(document_size)), memoryview(file.read())[8:]


def _parse(text: bytes) -> Document:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise MeshFlowError(f"its JSON is cut short or damaged at line {error.lineno}") from error


def _stored_counts(document: Document) -> tuple[int, int]:
    """Points and triangles, before any are read or repeated by instances."""
    points = corners = 0
    for mesh in document["meshes"]:
        for part in mesh["primitives"]:
            accessors: list[dict[str, Any]] = document["accessors"]
            position = part["attributes"]["POSITION"]
            points += accessors[position]["count"]
            corners += accessors[part.get("indices", position)]["count"] if part["mode"] else 0
    return points, corners // 3
