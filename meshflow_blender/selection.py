"""Which objects the operators will work on."""

from typing import TypeAlias

import bpy

GEOMETRY_TYPES = {"MESH", "POINTCLOUD", "CURVE", "SURFACE", "FONT"}

Source: TypeAlias = bpy.types.Object | bpy.types.Image


def is_picture(source: Source) -> bool:
    return isinstance(source, bpy.types.Image) or (
        source.type == "EMPTY" and source.empty_display_type == "IMAGE" and source.data is not None
    )


def selected_sources(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The active object comes last, so that its result is the one left active.

    Image empties that are selected along with geometry are only references, and are left out.
    """
    selected = context.selected_objects
    sources = [item for item in selected if item.type in GEOMETRY_TYPES]
    sources = sources or [item for item in selected if is_picture(item)]
    return sorted(sources, key=lambda item: item == context.view_layer.objects.active)


def source_of(result: bpy.types.Object) -> Source | None:
    return result.meshflow_source or result.meshflow_image


def selected_results(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The selection, if MeshFlow made all of it."""
    items = selected_sources(context)
    are_results = all(
        item.type == "MESH" and source_of(item) and not item.library for item in items
    )
    return items if are_results else []


def is_deleted(source: Source) -> bool:
    """Blender keeps a deleted object for as long as a result points to it."""
    if isinstance(source, bpy.types.Image) or source.library:
        return False
    return source.name not in bpy.context.scene.objects and not source.users_collection
