"""Makes a generated mesh into a new object."""

import math

import bpy
import numpy as np

from ..engine import Mesh
from .frame import Frame

CREASE_ANGLE = math.radians(30)


def add_result(
    context: bpy.types.Context,
    source: bpy.types.Object,
    frame: Frame,
    mesh: Mesh,
    custom_normals: bool,
) -> bpy.types.Object:
    name = f"{source.name} MeshFlow"
    data = bpy.data.meshes.new(name)
    data.from_pydata(mesh.vertices.tolist(), [], mesh.faces.tolist(), shade_flat=False)
    data.set_sharp_from_angle(angle=CREASE_ANGLE)  # Before scaling, while the angles are true.
    data.attributes["position"].data.foreach_set(
        "vector", (mesh.vertices / frame.stretch).astype(np.float32).ravel()
    )
    data.update()
    if custom_normals:
        normals = mesh.normals * frame.stretch
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        data.normals_split_custom_set_from_vertices(normals.tolist())

    result = bpy.data.objects.new(name, data)
    result.matrix_world = frame.placement
    _collection_for(context, source).objects.link(result)
    return result


def _collection_for(context: bpy.types.Context, source: bpy.types.Object) -> bpy.types.Collection:
    """The source's own, if that is in this view layer and can be edited."""
    layers = [context.view_layer.layer_collection]
    for layer in layers:
        collection = layer.collection
        is_editable = not (collection.library or collection.override_library)
        if is_editable and layer.is_visible and collection in source.users_collection:
            return collection
        layers.extend(layer.children)
    return context.scene.collection
