"""Reads what an object shows, after its modifiers and geometry nodes, as a Shape."""

from collections import defaultdict
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..engine import MeshFlowError, Shape
from ..engine.limits import check_size
from .frame import Frame


def read_source(source: bpy.types.Object, frame: Frame, depsgraph: bpy.types.Depsgraph) -> Shape:
    pieces: dict[int, Shape] = {}
    placements = defaultdict(list)
    point_count = face_count = 0
    # Points from geometry nodes appear only here, as an instance of their object.
    for instance in depsgraph.object_instances:
        owner = instance.parent if instance.is_instance else instance.object
        data = instance.object.data
        if owner.original != source or not isinstance(data, bpy.types.Mesh | bpy.types.PointCloud):
            continue
        key = data.as_pointer()
        if key not in pieces:
            pieces[key] = _read_data(data)
        faces = pieces[key].faces
        point_count += len(pieces[key].points)
        face_count += 0 if faces is None else len(faces)
        check_size(point_count, face_count)
        placements[key].append(frame.from_world @ np.array(instance.matrix_world))
    if not point_count:
        raise MeshFlowError("It has no points or faces.")
    return _join(
        [
            _placed(piece, matrix)
            for key, piece in pieces.items()
            if len(piece.points)
            for matrix in placements[key]
        ]
    )


def _read_data(data: bpy.types.Mesh | bpy.types.PointCloud) -> Shape:
    points, faces = _vectors(data, "position"), None
    if isinstance(data, bpy.types.Mesh) and len(data.polygons):
        faces = np.empty((len(data.loop_triangles), 3), np.int32)
        data.loop_triangles.foreach_get("vertices", faces.ravel())
    # Never vertex_normals: for loose vertices, those are just directions from the origin.
    return Shape(np.empty((0, 3)) if points is None else points, _vectors(data, "normal"), faces)


def _vectors(data: bpy.types.Mesh | bpy.types.PointCloud, name: str) -> NDArray[np.float32] | None:
    attribute = data.attributes.get(name)
    if attribute is None or (attribute.domain, attribute.data_type) != ("POINT", "FLOAT_VECTOR"):
        return None
    values = np.empty((len(attribute.data), 3), np.float32)
    attribute.data.foreach_get("vector", values.ravel())
    return values


def _placed(piece: Shape, matrix: NDArray[Any]) -> Shape:
    if np.allclose(matrix, np.eye(4), rtol=0, atol=1e-7):
        return piece  # Saves copying a huge scan.
    linear = matrix[:3, :3]
    normals = None if piece.normals is None else piece.normals @ np.linalg.pinv(linear)
    faces = piece.faces
    if faces is not None and np.linalg.det(linear) < 0:
        faces = faces[:, ::-1]
    return Shape(piece.points @ linear.T + matrix[:3, 3], normals, faces)


def _join(pieces: list[Shape]) -> Shape:
    if len(pieces) == 1:
        return pieces[0]
    starts = np.cumsum([0, *(len(piece.points) for piece in pieces)])
    faces = [
        p.faces + start for p, start in zip(pieces, starts, strict=False) if p.faces is not None
    ]
    normals = [piece.normals for piece in pieces if piece.normals is not None]
    return Shape(
        np.vstack([piece.points for piece in pieces]),
        np.vstack(normals) if len(normals) == len(pieces) else None,
        np.vstack(faces) if faces else None,
    )
