"""Reads what an object shows, after its modifiers and geometry nodes, as a Shape.

Reading only copies. Each reader returns a function that does the arithmetic, off the main thread.
"""

from collections.abc import Callable

import bpy
import numpy as np

from ..engine import MeshFlowError
from ..engine.files.splats import decode_opacity
from ..engine.shape import Shape, join_placed
from .arrays import Geometry, read_all, read_attribute
from .frame import Frame
from .source_colours import read_paint, read_point_colours


def read_source(
    source: bpy.types.Object, frame: Frame, depsgraph: bpy.types.Depsgraph, with_colours: bool
) -> Callable[[], Shape]:
    readers: dict[int, Callable[[], Shape]] = {}
    places = []
    # Points from geometry nodes appear only here, as an instance of their object.
    for instance in depsgraph.object_instances:
        owner = instance.parent if instance.is_instance else instance.object
        if owner.original != source or not isinstance(data := instance.object.data, Geometry):
            continue
        key = data.as_pointer()
        if key not in readers:
            readers[key] = _read_piece(instance.object, with_colours)
        places.append((key, instance.matrix_world.copy()))
    from_world = frame.from_world

    def build() -> Shape:
        pieces = {key: read() for key, read in readers.items()}
        placed = [(pieces[k], from_world @ np.array(m)) for k, m in places if len(pieces[k].points)]
        if not placed:
            raise MeshFlowError("It has no points or faces.")
        return join_placed(placed)

    return build


def _read_piece(item: bpy.types.Object, with_colours: bool) -> Callable[[], Shape]:
    data = item.data
    points = read_attribute(data, "position", "POINT", "FLOAT_VECTOR")
    if points is None:
        return lambda: Shape(np.empty((0, 3)))
    # Never vertex_normals: for loose vertices, those are just directions from the origin.
    normals = read_attribute(data, "normal", "POINT", "FLOAT_VECTOR")
    corner_vertices = read_attribute(data, ".corner_vert", "CORNER", "INT")
    if corner_vertices is not None and len(corner_vertices):
        corners = read_all(data.loop_triangles, "loops", (3,), np.uint32)
        paint = read_paint(item, corner_vertices, corners) if with_colours else lambda: None
        return lambda: Shape(points, normals, corner_vertices[corners], paint=paint())

    # The PLY importer leaves a splat's properties as attributes, just as the file has them.
    stored, names = read_attribute(data, "opacity", "POINT", "FLOAT"), data.attributes.keys()
    colours = read_point_colours(data) if with_colours else lambda: None

    def build() -> Shape:
        opacity = None if stored is None else decode_opacity(stored, names)
        return Shape(points, normals, opacity=opacity, colours=colours())

    return build
