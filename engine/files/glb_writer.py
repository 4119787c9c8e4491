"""Encodes one triangle mesh as binary glTF. Importing trimesh would take longer than meshing."""

import json
import struct
from typing import Any

from numpy.typing import NDArray

from ..geometry import Floats, Indices
from ..paint import to_linear

FLOAT, UNSIGNED_INT = 5126, 5125
VERTEX_DATA, INDEX_DATA = 34962, 34963


def encode_glb(vertices: Floats, faces: Indices, colours: Floats | None, origin: Floats) -> bytes:
    """Vertices are stored from `origin`: a node's place has double precision, which they lack."""
    attributes = {"POSITION": (vertices - origin).astype("<f4")}
    if colours is not None:  # As floats, since 8 bits of linear light would band the dark ones
        attributes["COLOR_0"] = to_linear(colours).astype("<f4")
    views: list[dict[str, int]] = []
    data, accessors = b"", []
    for array in (*attributes.values(), faces.astype("<u4").ravel()):
        target = VERTEX_DATA if array.ndim == 2 else INDEX_DATA
        accessors.append({"bufferView": len(views), "count": len(array), **_describe(array)})
        views.append(
            {"buffer": 0, "byteOffset": len(data), "byteLength": array.nbytes, "target": target}
        )
        data += array.tobytes()
    primitive = {
        "attributes": {name: index for index, name in enumerate(attributes)},
        "indices": len(attributes),
    }
    document: dict[str, Any] = {
        "asset": {"version": "2.0", "generator": "MeshFlow"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"name": "MeshFlow", "mesh": 0, "translation": origin.tolist()}],
        "meshes": [{"name": "MeshFlow", "primitives": [primitive]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(data)}],
    }
    if colours is not None:  # The default material is a metal.
        primitive["material"] = 0
        document["materials"] = [
            {"name": "MeshFlow", "pbrMetallicRoughness": {"metallicFactor": 0}}
        ]
    chunks = _chunk(b"JSON", json.dumps(document).encode()) + _chunk(b"BIN\0", data)
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def _describe(array: NDArray[Any]) -> dict[str, Any]:
    if array.ndim == 1:
        return {"type": "SCALAR", "componentType": UNSIGNED_INT}
    low, high = array.min(axis=0).tolist(), array.max(axis=0).tolist()
    return {"type": "VEC3", "componentType": FLOAT, "min": low, "max": high}


def _chunk(kind: bytes, content: bytes) -> bytes:
    content += b" " * (-len(content) % 4)
    return struct.pack("<I4s", len(content), kind) + content
