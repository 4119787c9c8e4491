"""Moves shapes into Blender's scene and back, in bulk."""

from pathlib import Path

import bpy
import numpy as np

from meshflow_addon.engine import Shape, read_shape
from meshflow_addon.engine.triangles import Triangles
from meshflow_addon.meshflow_blender.arrays import read_all


def add_file(path: Path) -> bpy.types.Object:
    if isinstance(shape := read_shape(path), Shape):
        return add_shape(shape)
    empty = _add(None)
    empty.empty_display_type, empty.data = "IMAGE", bpy.data.images.load(str(path.resolve()))
    return empty


def add_shape(shape: Shape) -> bpy.types.Object:
    data = bpy.data.meshes.new("Source")
    data.vertices.add(len(shape.points))
    data.attributes["position"].data.foreach_set("vector", shape.points.astype("f").ravel())
    if shape.faces is not None:
        data.loops.add(shape.faces.size)
        data.loops.foreach_set("vertex_index", shape.faces.astype("i").ravel())
        data.polygons.add(len(shape.faces))
        data.polygons.foreach_set("loop_start", np.arange(0, shape.faces.size, 3, dtype="i"))
        data.update(calc_edges=True)
    elif shape.normals is not None:
        normals = data.attributes.new("normal", "FLOAT_VECTOR", "POINT")
        normals.data.foreach_set("vector", shape.normals.astype("f").ravel())
    return _add(data)


def apply_modifier(item: bpy.types.Object, kind: str, **settings: object) -> None:
    modifier, old = item.modifiers.new(kind, kind), item.data
    for name, value in settings.items():
        setattr(modifier, name, value)
    evaluated = item.evaluated_get(bpy.context.evaluated_depsgraph_get())
    item.data = bpy.data.meshes.new_from_object(evaluated)
    item.modifiers.clear()
    bpy.data.meshes.remove(old)


def take_out(item: bpy.types.Object) -> Triangles:
    vertices = read_all(item.data.vertices, "co", (3,), np.float32)
    faces = read_all(item.data.loop_triangles, "vertices", (3,), np.uint32)
    bpy.data.batch_remove([item, item.data])
    return Triangles(vertices.astype(np.float64), faces.astype(np.int64)).with_used_vertices()


def _add(data: bpy.types.Mesh | None) -> bpy.types.Object:
    item = bpy.data.objects.new("Source", data)
    bpy.context.scene.collection.objects.link(item)
    return item
