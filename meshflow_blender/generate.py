"""The operators that make new meshes, from the selection or from an image."""

from dataclasses import replace
from functools import partial
from typing import Any

import bpy
from bpy.props import StringProperty

from ..engine import MeshFlowError
from . import settings
from .making import MakingOperator
from .orders import Order, parse_levels, take_order
from .selection import Source, selected_sources
from .settings import Recipe

NO_IMAGE = "Choose or open an image"


def _orders(operator: Any, context: bpy.types.Context, sources: list[Source]) -> list[Order]:
    value = partial(_argument, operator, context)
    recipe, levels = Recipe(*map(value, Recipe._fields)), parse_levels(value("levels"))
    return [replace(take_order(context, item, recipe, value), levels=levels) for item in sources]


def _argument(operator: bpy.types.Operator, context: bpy.types.Context, name: str) -> Any:
    # Values that Blender remembers from the previous run count as not set.
    is_given = operator.properties.is_property_set(name)
    return getattr(operator, name) if is_given else settings.value(context, name)


class MESHFLOW_OT_generate(MakingOperator, bpy.types.Operator):
    """Make a new low-poly mesh from each selected point cloud, dense mesh or image empty"""

    bl_idname = "meshflow.generate"
    bl_label = "Generate Mesh"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        if selected_sources(context):
            return None
        return "Select a point cloud or a mesh, or an image empty"

    def orders(self, context: bpy.types.Context) -> list[Order]:
        return _orders(self, context, selected_sources(context))


class MESHFLOW_OT_generate_from_image(MakingOperator, bpy.types.Operator):
    """Make a new low-poly mesh of the object in the image, at the 3D cursor"""

    bl_idname = "meshflow.generate_from_image"
    bl_label = "Generate Mesh from Image"

    def orders(self, context: bpy.types.Context) -> list[Order]:
        image = bpy.data.images.get(self.image) if self.image else context.scene.meshflow_image
        if image is None:
            raise MeshFlowError(f"No image is named {self.image!r}." if self.image else NO_IMAGE)
        return _orders(self, context, [image])


MESHFLOW_OT_generate.__annotations__ = dict(settings.ARGUMENTS)
MESHFLOW_OT_generate_from_image.__annotations__ = settings.ARGUMENTS | {
    "image": StringProperty(name="Image", description="The image's name", options={"SKIP_SAVE"})
}
