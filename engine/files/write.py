"""Writes a triangle mesh, in the coordinates that it has."""

import secrets
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError, first_line
from ..geometry import Floats, Indices


def check_destination(path: Path) -> None:
    """Lets a caller refuse a bad name before spending time on the mesh."""
    if path.suffix.lower() not in ENCODERS:
        raise _refusal(path, f"the file types that can be written are {', '.join(ENCODERS)}")
    if path.is_dir():
        raise _refusal(path, "it is a folder")


def write_mesh(path: Path, vertices: Floats, faces: Indices) -> None:
    check_destination(path)
    try:
        write_atomically(path, ENCODERS[path.suffix.lower()](vertices, faces))
    except (OSError, MeshFlowError) as error:
        raise _refusal(path, first_line(error)) from error


def write_atomically(path: Path, data: bytes) -> None:
    path = path.resolve()  # Writes through a link instead of replacing it.
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _refusal(path: Path, reason: str) -> MeshFlowError:
    return MeshFlowError(f"Cannot write {str(path)!r}: {reason}.")


def _fits_single_precision(vertices: Floats) -> bool:
    """False for survey coordinates, where 32-bit floats would move vertices visibly."""
    rounding = np.abs(vertices.astype(np.float32) - vertices).max()
    return bool(rounding <= 1e-4 * np.ptp(vertices, axis=0).max())


def _ply(vertices: Floats, faces: Indices) -> bytes:
    name, kind = ("float", "<f4") if _fits_single_precision(vertices) else ("double", "<f8")
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {len(vertices)}\n"
        f"property {name} x\nproperty {name} y\nproperty {name} z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    rows = np.empty(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
    rows["count"], rows["corners"] = 3, faces
    return header.encode() + vertices.astype(kind).tobytes() + rows.tobytes()


def _obj(vertices: Floats, faces: Indices) -> bytes:
    lines = [f"v {x!r} {y!r} {z!r}\n" for x, y, z in vertices.tolist()]
    lines += [f"f {a} {b} {c}\n" for a, b, c in (faces + 1).tolist()]
    return "".join(lines).encode()


def _glb(vertices: Floats, faces: Indices) -> bytes:
    import trimesh  # Slow to import, and other formats do without.

    # A node's transform has double precision, which vertices lack.
    placement = np.eye(4)
    if not _fits_single_precision(vertices):
        placement[:3, 3] = vertices.mean(axis=0)
    scene = trimesh.Scene()
    mesh = trimesh.Trimesh(vertices - placement[:3, 3], faces, process=False)
    scene.add_geometry(mesh, geom_name="MeshFlow", transform=placement)
    return trimesh.exchange.gltf.export_glb(scene, include_normals=False)


def _stl(vertices: Floats, faces: Indices) -> bytes:
    import trimesh

    if not _fits_single_precision(vertices):
        raise MeshFlowError("STL is too coarse this far from the origin; use .ply, .obj or .glb")
    return trimesh.exchange.stl.export_stl(trimesh.Trimesh(vertices, faces, process=False))


ENCODERS: dict[str, Callable[[Floats, Indices], bytes]] = {
    ".ply": _ply,
    ".obj": _obj,
    ".glb": _glb,
    ".stl": _stl,
}
