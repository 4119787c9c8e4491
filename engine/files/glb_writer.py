"""Encodes one triangle mesh as binary glTF. Importing trimesh would take longer than meshing."""

import json
import struct
from typing import Any

import numpy as np

from ..geometry import Floats, Indices
from ..paint import to_linear

FLOAT, UNSIGNED_INT = 5126, 5125
VERTEX_DATA, INDEX_DATA = 34962, 34963


def encode_glb(vertices: Floats, faces: Indices, colours: Floats | None, origin: Floats) -> bytes:
    """Vertices are stored from `origin`: a node's place has double precision, which they lack."""
    positions = (vertices - origin).astype("<f4")
    attributes = {"POSITION": positions}
    if colours is not None:  # As floats, since 8 bits of linear light would band the dark ones
        attributes["COLOR_0"] = to_linear(colours).astype("<f4")
    data, views, accessors = b"", [], []
    for array in (*attributes.values(), faces.astype("<u4").ravel()):
        kind, code, target = (
            ("VEC3", FLOAT, VERTEX_DATA)
            if array.ndim == 2
            else ("SCALAR", UNSIGNED_INT, INDEX_DATA)
        )
        accessor = {"bufferView": len(views), "componentType": code, "count": len(array)}
        accessors.append(accessor | {"type": kind})
        views.append(
            {"buffer": 0, "byteOffset": len(data), "byteLength": array.nbytes, "target": target}
        )
        data += array.tobytes()
    accessors[0] |= {"min": np.min(positions, 0).tolist(), "max": np.max(positions, 0).tolist()}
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


def _chunk(kind: bytes, content: bytes) -> bytes:
    content += b" " * (-len(content) % 4)
    return struct.pack("<I4s", len(content), kind) + content
