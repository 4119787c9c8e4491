"""Which objects Generate Mesh will work on."""

import bpy

SOURCE_TYPES = {"MESH", "POINTCLOUD", "CURVE", "SURFACE", "FONT"}


def selected_sources(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The active object comes last, so that its result is the one left active."""
    objects = context.view_layer.objects
    sources = [item for item in context.selected_objects if item.type in SOURCE_TYPES]
    return sorted(sources, key=lambda item: item == objects.active)


def obstacle(context: bpy.types.Context) -> str | None:
    """Why Generate Mesh cannot run now, if it cannot."""
    if context.mode != "OBJECT":
        return "Switch to Object Mode"
    if not selected_sources(context):
        return "Select a point cloud or a mesh"
    return None
