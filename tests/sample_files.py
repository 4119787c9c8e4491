"""Writes clouds and meshes in each format, without the code under test."""

import base64
import io
import json
import struct

import laspy
import lzf
import numpy as np

from meshflow_addon.engine import read_shape

ORDERS = {"ascii": "<", "binary_little_endian": "<", "binary_big_endian": ">"}
PLY_TYPES = {"f4": "float", "f8": "double", "u1": "uchar", "i2": "short", "u4": "uint"}


def read(folder, name, content):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_shape(folder / name)


def lines(rows, start="", end="\n"):
    return "".join(start + " ".join(map(str, row)) + end for row in rows)


def records(names, *tables, **columns):
    columns = dict(zip(names.split(), (c for t in tables for c in t.T), strict=True)) | columns
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def ply(encoding, polygons=(), **elements):
    """Faces get a property before their corners and another list after them."""
    order, header, body = ORDERS[encoding], f"ply\nformat {encoding} 1.0\ncomment café\n", b""
    for name, rows in elements.items():
        header += f"element {name} {len(rows)}\n"
        for field in rows.dtype.names:
            header += f"property {PLY_TYPES[rows[field].dtype.str[1:]]} {field}\n"
        binary = rows.astype(rows.dtype.newbyteorder(order)).tobytes()
        body += lines(rows.tolist()).encode() if encoding == "ascii" else binary
    header += (
        f"element face {len(polygons)}\nproperty short flags\n"
        "property list uchar int vertex_indices\nproperty list int float texcoord\nend_header\n"
    )
    for polygon in polygons:
        row = [-1, len(polygon), *polygon, 2, 0.5, 0.25]
        binary = struct.pack(f"{order}hB{len(polygon)}ii2f", *row)
        body += lines([row]).encode() if encoding == "ascii" else binary
    return header.encode() + body


def pcd(encoding, rows):
    kinds = [rows[name].dtype for name in rows.dtype.names]
    header = "# .PCD v0.7\nVERSION 0.7\n" + lines(
        [
            ["FIELDS", *rows.dtype.names],
            ["SIZE", *(kind.itemsize for kind in kinds)],
            ["TYPE", *(kind.kind.upper() for kind in kinds)],
            ["COUNT", *(1 for _ in kinds)],
        ]
    )
    header += f"WIDTH {len(rows)}\nHEIGHT 1\nPOINTS {len(rows)}\nDATA {encoding}\n"
    if encoding == "ascii":
        return (header + lines(rows.tolist(), end=" \n")).encode()
    if encoding == "binary":
        return header.encode() + rows.tobytes()
    plain = b"".join(rows[name].tobytes() for name in rows.dtype.names)
    packed = lzf.compress(plain, 2 * len(plain))
    return header.encode() + struct.pack("<II", len(packed), len(plain)) + packed


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def las(points, compress, point_format=3):
    data = laspy.create(point_format=point_format)
    data.header.offsets, data.header.scales = points.min(axis=0).round(), np.full(3, 1e-4)
    data.x, data.y, data.z = points.T
    data.write(file := io.BytesIO(), do_compress=compress)
    return file.getvalue()


def obj(points, polygons):
    corners = ([f"{corner + 1}/1/1" for corner in polygon] for polygon in polygons)
    return (lines(points.tolist(), "v ") + "vt 0 0\nvn 0 0 1\n" + lines(corners, "f ")).encode()


def off(points, polygons):
    faces = lines([len(polygon), *polygon, 255, 0, 0] for polygon in polygons)
    header = f"OFF\n# A note\n{len(points)} {len(polygons)} 0\n\n"
    return (header + lines(points.tolist()) + faces).encode()


def stl(encoding, triangles):
    if encoding == "binary":
        rows = (struct.pack("<12fH", 0, 0, 0, *corners.flat, 0) for corners in triangles)
        return struct.pack("<80sI", b"solid part", len(triangles)) + b"".join(rows)
    facets = "".join(
        f"facet normal 0 0 0\n outer loop\n{lines(corners, '  vertex ')} endloop\nendfacet\n"
        for corners in triangles.tolist()
    )
    return f"solid part\n{facets}endsolid part\n".encode()


def gltf_parts(points, faces):
    """A document with one node, and its buffer."""
    position, indices = points.astype("<f4").tobytes(), faces.astype("<u4").tobytes()
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": len(points), "type": "VEC3"},
            {"bufferView": 1, "componentType": 5125, "count": faces.size, "type": "SCALAR"},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": len(position)},
            {"buffer": 0, "byteOffset": len(position), "byteLength": len(indices)},
        ],
        "buffers": [{"byteLength": len(position + indices)}],
    }
    return document, position + indices


def gltf(document, data, uri=None):
    uri = uri or "data:application/octet-stream;base64," + base64.b64encode(data).decode()
    return json.dumps(document | {"buffers": [{"byteLength": len(data), "uri": uri}]}).encode()


def glb(document, data):
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(data), b"BIN")
    return struct.pack("<4sII", b"glTF", 2, 12 + len(body + data)) + body + data
