"""Reads the scene of a .gltf or .glb file, through trimesh.

trimesh is given a copy of the document with only its geometry, and buffers that are already
loaded. So it never opens a file itself, and what it would misread is mended or refused first.
"""

import base64
import io
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..errors import MeshFlowError, first_line
from ..limits import MAX_FILE_BYTES, check_size
from ..shape import Shape, join_placed
from .gltf_document import Document, geometry_only

GLB_START = struct.Struct("<4sIII4x")  # The signature, version, file size and document size.


def read_gltf(path: Path) -> Shape:
    import trimesh  # Slow to import, and other formats do without.

    original, attached = _open(path)
    document = geometry_only(original)
    check_size(*_stored_counts(document))
    buffers: dict[str, bytes | memoryview] = {}
    room = MAX_FILE_BYTES
    for index, buffer in enumerate(document["buffers"]):
        data = _load_buffer(buffer["uri"], path.parent, room) if "uri" in buffer else attached
        if len(data) < buffer["byteLength"]:
            raise MeshFlowError("its geometry is cut short")
        buffer["uri"], buffers[str(index)], room = str(index), data, room - len(data)

    text = io.BytesIO(json.dumps(document).encode())
    scene = trimesh.load_scene(text, "gltf", buffers, process=False, skip_materials=True)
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


def _open(path: Path) -> tuple[Document, memoryview]:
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


def _load_buffer(uri: str, folder: Path, room: int) -> bytes:
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    name = unquote(uri).replace("\\", "/")
    refusal = MeshFlowError(f"it refers to {uri[:80]!r}, which is outside its folder")
    # Checked as text first: on Windows, even resolving a network path would connect to it.
    if ":" in name or name.startswith("/"):
        raise refusal
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise refusal
    if not path.is_file():
        raise MeshFlowError(f"its geometry is in {name[:80]!r}, which is missing")
    if path.stat().st_size > room:
        raise MeshFlowError(f"its buffers are larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
    try:
        return path.read_bytes()
    except OSError as error:
        raise MeshFlowError(f"{name[:80]!r}: {first_line(error)}") from error
