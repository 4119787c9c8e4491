"""Reads a source's colours: its textures, or else its colour attribute, or else its materials'."""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..engine.files.splats import BASE_COLOUR, decode_colours
from ..engine.paint import Colours, Material, Paint, to_bytes, to_srgb
from .arrays import Geometry, read_all, read_attribute
from .images import has_pixels, read_image

COLOUR_TYPES = "FLOAT_COLOR", "BYTE_COLOR"


def read_point_colours(data: Geometry) -> Callable[[], Colours | None]:
    linear = read_attribute(data, _attribute_name(data), "POINT", *COLOUR_TYPES)
    if linear is not None:
        return lambda: to_srgb(linear[:, :3])
    harmonics = [read_attribute(data, name, "POINT", "FLOAT") for name in BASE_COLOUR]
    found = [values for values in harmonics if values is not None]
    return lambda: decode_colours(np.column_stack(found)) if len(found) == 3 else None


def read_paint(
    item: bpy.types.Object, corner_vertices: NDArray[Any], corners: NDArray[Any]
) -> Callable[[], Paint | None]:
    """`corners` are the (f, 3) face corners of the triangles."""
    data = item.data
    materials = [_read_material(slot.material) for slot in item.material_slots]
    uvs = None
    if any(material.texture for material in materials):
        name = next((layer.name for layer in data.uv_layers if layer.active_render), "")
        uvs = read_attribute(data, name, "CORNER", "FLOAT2")
    if uvs is None:
        name = _attribute_name(data)
        if (by_point := read_attribute(data, name, "POINT", *COLOUR_TYPES)) is not None:
            return lambda: Paint(to_bytes(to_srgb(by_point[:, :3]))[corner_vertices[corners]])
        if (by_corner := read_attribute(data, name, "CORNER", *COLOUR_TYPES)) is not None:
            return lambda: Paint(to_bytes(to_srgb(by_corner[:, :3]))[corners])
        if all(material.colour is None for material in materials):
            return lambda: None
    slots = read_attribute(data, "material_index", "FACE", "INT")
    faces = read_all(data.loop_triangle_polygons, "value", (), np.int32)
    return lambda: Paint(
        uvs=None if uvs is None else uvs[corners],
        materials=materials,
        slots=None if slots is None else slots[faces].clip(0, len(materials) - 1),
    )


def _attribute_name(data: Geometry) -> str:
    names = [attribute.name for attribute in data.attributes if attribute.data_type in COLOUR_TYPES]
    shown = getattr(data.color_attributes, "default_color_name", "")  # Point clouds have none.
    return shown if shown in names else next(iter(names), "")


def _read_material(material: bpy.types.Material | None) -> Material:
    """Its base colour, or the first image that feeds that. Other nodes are not evaluated."""
    if material is None:
        return Material()
    tree = material.node_tree
    if tree is None or (bpy.app.version < (5, 0) and not material.use_nodes):
        return Material(to_srgb(np.array(material.diffuse_color[:3])))
    output = tree.get_output_node("ALL")
    for shader in _upstream(output.inputs["Surface"]) if output else []:
        if (socket := shader.inputs.get("Base Color") or shader.inputs.get("Color")) is None:
            continue
        if not socket.is_linked:
            return Material(to_srgb(np.array(socket.default_value[:3])))
        for node in _upstream(socket):
            if node.type == "TEX_IMAGE" and has_pixels(node.image):
                return Material(None, read_image(node.image.original), node.extension == "REPEAT")
    return Material()


def _upstream(socket: bpy.types.NodeSocket) -> list[bpy.types.Node]:
    """The nodes that feed a socket, the nearest first."""
    nodes = [link.from_node for link in socket.links]
    for node in nodes:
        feeding = {link.from_node: None for entry in node.inputs for link in entry.links}
        nodes.extend([other for other in feeding if other not in nodes])
    return nodes
