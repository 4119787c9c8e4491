"""Puts generated meshes into the scene."""

import bpy

from .fulfil import Made
from .mesh_data import MATERIAL, new_mesh_data
from .selection import Source, is_picture

UV_MARGIN = 0.005
MAX_NAME_BYTES = 255 if bpy.app.version >= (5, 0) else 63


def find(session_uid: int | None) -> Source | None:
    """None if it has been deleted, or undone."""
    items = *bpy.data.objects, *bpy.data.images
    return next((item for item in items if item.session_uid == session_uid), None)


def add_result(context: bpy.types.Context, made: Made, suffix: str = "") -> bpy.types.Object:
    order, source = made.order, find(made.order.source_id)
    suffix = f" MeshFlow{suffix}" + ("" if made.level is None else f"_LOD{made.level}")
    name = order.name.encode()[: MAX_NAME_BYTES - len(suffix)].decode(errors="ignore") + suffix
    result = bpy.data.objects.new(name, _data(name, made))
    result.matrix_world = order.frame.placement
    made.recipe.store(result)
    if isinstance(source, bpy.types.Image):
        result.meshflow_image, neighbour = source, None
    else:
        result.meshflow_source = neighbour = source
        if source is not None and source.visible_get() and not is_picture(source):
            result.matrix_world = source.matrix_world  # It may have been moved meanwhile.
    _collection_for(context, find(order.result_id) or neighbour).objects.link(result)
    return result


def replace_mesh(result: bpy.types.Object, made: Made) -> None:
    """The object keeps its name, place, modifiers and any materials that the artist gave it."""
    old, name = result.data, result.data.name
    new = _data(name, made)
    if any(material and material.name != MATERIAL for material in old.materials):
        new.materials.clear()
        for material in old.materials:
            new.materials.append(material)
    result.data = new
    if not old.users:
        bpy.data.meshes.remove(old)
        new.name = name


def select_only(context: bpy.types.Context, results: list[bpy.types.Object]) -> None:
    for item in context.selected_objects:
        item.select_set(False)
    for result in results:
        result.select_set(True)
        context.view_layer.objects.active = result


def unwrap(context: bpy.types.Context, result: bpy.types.Object) -> None:
    select_only(context, [result])
    bpy.ops.object.mode_set(mode="EDIT")
    try:
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.uv.smart_project(island_margin=UV_MARGIN)
    finally:
        bpy.ops.object.mode_set(mode="OBJECT")


def show(context: bpy.types.Context, result: bpy.types.Object) -> None:
    """Solid shading ignores colour attributes by default, and local view hides new objects."""
    view = context.space_data
    if not isinstance(view, bpy.types.SpaceView3D):
        return
    if view.local_view:
        context.view_layer.update()
        result.local_view_set(view, True)
    shading = view.shading
    if result.data.color_attributes and (shading.type, shading.color_type) == ("SOLID", "MATERIAL"):
        shading.color_type = "VERTEX"


def _data(name: str, made: Made) -> bpy.types.Mesh:
    recipe, stretch = made.recipe, made.order.frame.stretch
    return new_mesh_data(name, made.mesh, stretch, recipe.custom_normals, recipe.colours)


def _collection_for(
    context: bpy.types.Context, neighbour: bpy.types.Object | None
) -> bpy.types.Collection:
    """The neighbour's own, or without one the active one, if that is in sight and editable."""
    wanted = neighbour.users_collection if neighbour else [context.collection]
    layers = [context.view_layer.layer_collection]
    for layer in layers:
        collection = layer.collection
        is_editable = not (collection.library or collection.override_library)
        if is_editable and layer.is_visible and collection in wanted:
            return collection
        layers.extend(layer.children)
    return context.scene.collection
