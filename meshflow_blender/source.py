"""Reads what an object shows, after its modifiers and geometry nodes, as a Shape."""

import bpy
import numpy as np
from numpy.typing import NDArray

from ..engine import MeshFlowError, Shape
from ..engine.files.splats import decode_opacity
from ..engine.shape import join_placed
from .frame import Frame


def read_source(source: bpy.types.Object, frame: Frame, depsgraph: bpy.types.Depsgraph) -> Shape:
    pieces: dict[int, Shape] = {}
    placed = []
    # Points from geometry nodes appear only here, as an instance of their object.
    for instance in depsgraph.object_instances:
        owner = instance.parent if instance.is_instance else instance.object
        data = instance.object.data
        if owner.original != source or not isinstance(data, bpy.types.Mesh | bpy.types.PointCloud):
            continue
        key = data.as_pointer()
        if key not in pieces:
            pieces[key] = _read_data(data)
        if len(pieces[key].points):
            placed.append((pieces[key], frame.from_world @ np.array(instance.matrix_world)))
    if not placed:
        raise MeshFlowError("It has no points or faces.")
    return join_placed(placed)


def _read_data(data: bpy.types.Mesh | bpy.types.PointCloud) -> Shape:
    points, faces = _vectors(data, "position"), None
    if isinstance(data, bpy.types.Mesh) and len(data.polygons):
        faces = np.empty((len(data.loop_triangles), 3), np.int32)
        data.loop_triangles.foreach_get("vertices", faces.ravel())
    # Never vertex_normals: for loose vertices, those are just directions from the origin.
    normals = _vectors(data, "normal")
    opacity = _opacity(data) if faces is None else None
    return Shape(np.empty((0, 3)) if points is None else points, normals, faces, opacity)


def _opacity(data: bpy.types.Mesh | bpy.types.PointCloud) -> NDArray[np.float32] | None:
    """The PLY importer leaves a splat's properties as attributes, just as the file has them."""
    attribute = data.attributes.get("opacity")
    if attribute is None or (attribute.domain, attribute.data_type) != ("POINT", "FLOAT"):
        return None
    values = np.empty(len(attribute.data), np.float32)
    attribute.data.foreach_get("value", values)
    return decode_opacity(values, data.attributes.keys())


def _vectors(data: bpy.types.Mesh | bpy.types.PointCloud, name: str) -> NDArray[np.float32] | None:
    attribute = data.attributes.get(name)
    if attribute is None or (attribute.domain, attribute.data_type) != ("POINT", "FLOAT_VECTOR"):
        return None
    values = np.empty((len(attribute.data), 3), np.float32)
    attribute.data.foreach_get("vector", values.ravel())
    return values
