"""Builds Blender scenes for tests, and reads them back."""

from unittest.mock import MagicMock

import bpy
import numpy as np
import pytest
import trimesh

import meshflow_addon
from meshflow_addon.engine.paint import to_srgb
from meshflow_addon.meshflow_blender import panel


@pytest.fixture(autouse=True)
def empty_scene():
    meshflow_addon.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    yield
    meshflow_addon.unregister()


def add(vertices, faces=(), name="Scan"):
    data = bpy.data.meshes.new(name)
    data.from_pydata(np.asarray(vertices).tolist(), [], np.asarray(faces).tolist())
    item = bpy.data.objects.new(name, data)
    bpy.context.collection.objects.link(item)
    item.select_set(True)
    bpy.context.view_layer.objects.active = item
    return item


def add_nodes(item, *kinds):
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    nodes = [tree.nodes.new(kind) for kind in ("NodeGroupInput", *kinds, "NodeGroupOutput")]
    for index in range(len(kinds) + 1):
        tree.links.new(nodes[index].outputs[0], nodes[index + 1].inputs[0])
    item.modifiers.new("Nodes", "NODES").node_group = tree
    return nodes[1:-1]


def in_world(item):
    bpy.context.view_layer.update()
    mesh = trimesh.Trimesh(
        [vertex.co for vertex in item.data.vertices],
        [face.vertices[:] for face in item.data.loop_triangles],
        process=False,
    )
    return mesh.apply_transform(
        np.array(item.matrix_world)
    )  # Rewinds mirrored faces, as Blender does.


def generate(**options):
    before = set(bpy.data.objects)
    assert bpy.ops.meshflow.generate(**options) == {"FINISHED"}
    result = bpy.context.active_object
    assert set(bpy.context.selected_objects) == set(bpy.data.objects) - before
    assert result.select_get()
    assert not result.data.validate()
    return result


def select_only(*items):
    for item in bpy.data.objects:
        item.select_set(item in items)


def colours_of(item):
    """sRGB, for each vertex."""
    return to_srgb(np.array([entry.color[:3] for entry in item.data.color_attributes[0].data]))


def drawn():
    """The names of the panel's properties, its text, and its operators."""
    layout, context = MagicMock(), MagicMock()
    for name in ("scene", "window_manager", "view_layer", "selected_objects", "mode"):
        setattr(context, name, getattr(bpy.context, name))
    context.region.width, context.preferences.system.ui_scale = 9000, 1
    context.preferences.addons = {}
    for section in panel.PANELS:
        section.draw(MagicMock(layout=layout), context)

    def calls(method):
        return [(args, named) for name, args, named in layout.mock_calls if name.endswith(method)]

    return (
        [owner.bl_rna.properties[name].name for (owner, name), _ in calls("prop")],
        " ".join(named["text"] for _, named in calls("label")),
        [args[0].removeprefix("meshflow.") for args, _ in calls("operator")],
    )
