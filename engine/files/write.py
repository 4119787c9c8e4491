"""Writes a mesh, in the coordinates that it has."""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import MeshFlowError, first_line
from ..geometry import Floats, Indices, face_cross, unit
from ..paint import to_bytes
from .atomic import replacing
from .glb_writer import encode_glb
from .stl import TRIANGLE


class _Written(NamedTuple):
    vertices: Floats
    faces: Indices
    polygons: list[list[int]]
    colours: Floats | None


def check_destination(path: Path) -> None:
    """Lets a caller refuse a bad name before spending time on the mesh."""
    if path.suffix.lower() not in ENCODERS:
        raise _refusal(path, f"the file types that can be written are {', '.join(ENCODERS)}")
    if path.is_dir():
        raise _refusal(path, "it is a folder")


def write_mesh(
    path: Path,
    vertices: Floats,
    faces: Indices,
    polygons: list[list[int]] | None = None,
    colours: Floats | None = None,
) -> None:
    """`polygons` and sRGB `colours` go to the formats that have them."""
    check_destination(path)
    mesh = _Written(vertices, faces, polygons or faces.tolist(), colours)
    try:
        write_atomically(path, ENCODERS[path.suffix.lower()](mesh))
    except (OSError, MeshFlowError) as error:
        raise _refusal(path, first_line(error)) from error


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def _refusal(path: Path, reason: str) -> MeshFlowError:
    return MeshFlowError(f"Cannot write {str(path)!r}: {reason}.")


def _fits_single_precision(vertices: Floats) -> bool:
    """False for survey coordinates, where 32-bit floats would move vertices visibly."""
    rounding = np.abs(vertices.astype(np.float32) - vertices).max()
    return bool(rounding <= 1e-4 * np.ptp(vertices, axis=0).max())


def _ply(mesh: _Written) -> bytes:
    name, kind = ("float", "<f4") if _fits_single_precision(mesh.vertices) else ("double", "<f8")
    properties = [f"{name} {axis}" for axis in "xyz"]
    columns = [np.ascontiguousarray(mesh.vertices, kind).view(np.uint8)]
    if mesh.colours is not None:
        properties += ["uchar red", "uchar green", "uchar blue"]
        columns.append(to_bytes(mesh.colours))
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(mesh.vertices)}\n"
        + "".join(f"property {entry}\n" for entry in properties)
        + f"element face {len(mesh.polygons)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    rows = (struct.pack(f"<B{len(corners)}i", len(corners), *corners) for corners in mesh.polygons)
    return header.encode() + np.hstack(columns).tobytes() + b"".join(rows)


def _obj(mesh: _Written) -> bytes:
    rows = mesh.vertices
    if mesh.colours is not None:
        rows = np.hstack([rows, mesh.colours.astype(np.float64).round(4)])
    lines = [f"v {' '.join(map(repr, row))}\n" for row in rows.tolist()]
    lines += [f"f {' '.join(str(index + 1) for index in corners)}\n" for corners in mesh.polygons]
    return "".join(lines).encode()


def _glb(mesh: _Written) -> bytes:
    origin = np.zeros(3) if _fits_single_precision(mesh.vertices) else mesh.vertices.mean(axis=0)
    return encode_glb(mesh.vertices, mesh.faces, mesh.colours, origin)


def _stl(mesh: _Written) -> bytes:
    if not _fits_single_precision(mesh.vertices):
        raise MeshFlowError("STL is too coarse this far from the origin; use .ply, .obj or .glb")
    rows = np.zeros(len(mesh.faces), TRIANGLE)
    rows["normal"] = unit(face_cross(mesh.vertices, mesh.faces))
    rows["corners"] = mesh.vertices[mesh.faces]
    return struct.pack("<80xI", len(rows)) + rows.tobytes()


ENCODERS: dict[str, Callable[[_Written], bytes]] = {
    ".ply": _ply,
    ".obj": _obj,
    ".glb": _glb,
    ".stl": _stl,
}
