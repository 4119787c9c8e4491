"""The operators that start from a result, with the settings that it remembers."""

from dataclasses import replace
from functools import partial
from itertools import count

import bpy
from bpy.props import IntProperty
from mathutils import Matrix

from ..engine.limits import MAX_SEED
from . import settings
from .fulfil import Made
from .making import MakingOperator
from .orders import Order, take_order
from .result import add_result, find, replace_mesh
from .selection import is_deleted, selected_results, source_of
from .settings import Recipe

SPACING = 1.2  # Between variations, in widths


class _FromResults(MakingOperator):
    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        if not (results := selected_results(context)):
            return "Select a mesh that MeshFlow made"
        if any(is_deleted(source_of(result)) for result in results):
            return "The source has been deleted"
        return None

    def orders(self, context: bpy.types.Context) -> list[Order]:
        machine = partial(settings.value, context)
        return [
            replace(
                take_order(context, source_of(result), Recipe.of(result), machine),
                result_id=result.session_uid,
            )
            for result in selected_results(context)
        ]


class MESHFLOW_OT_regenerate(_FromResults, bpy.types.Operator):
    """Make this mesh again from its source, with the settings above. Edits to it are lost"""

    bl_idname = "meshflow.regenerate"
    bl_label = "Regenerate"

    def deliver(self, context: bpy.types.Context, made: Made) -> bpy.types.Object:
        result = find(made.order.result_id)
        if result is None or not result.visible_get():  # Deleted or put away meanwhile
            return add_result(context, made)
        replace_mesh(result, made)
        return result


class MESHFLOW_OT_variations(_FromResults, bpy.types.Operator):
    """Make more meshes like this one with new seeds, in a row beside it"""

    bl_idname = "meshflow.variations"
    bl_label = "Variations"

    def orders(self, context: bpy.types.Context) -> list[Order]:
        orders = []
        for order in super().orders(context):
            source = find(order.source_id)
            used = {item.meshflow_seed for item in bpy.data.objects if source_of(item) == source}
            following = (seed % (MAX_SEED + 1) for seed in count(order.recipe.seed))
            seeds = (seed for seed in following if seed not in used)
            for _, seed in zip(range(self.count), seeds, strict=False):
                orders.append(replace(order, recipe=order.recipe._replace(seed=seed)))
        return orders

    def deliver(self, context: bpy.types.Context, made: Made) -> bpy.types.Object:
        result = add_result(context, made, f" seed {made.recipe.seed}")
        if (original := find(made.order.result_id)) is not None:
            # Placed by seed, so that a later row carries on from this one.
            steps = (made.recipe.seed - original.meshflow_seed) % (MAX_SEED + 1)
            along = original.matrix_world.col[0].xyz.normalized() * original.dimensions.x
            result.matrix_world = (
                Matrix.Translation(steps * SPACING * along) @ original.matrix_world
            )
        return result


MESHFLOW_OT_variations.__annotations__ = {
    "count": IntProperty(name="Count", default=3, min=1, max=16, options={"SKIP_SAVE"})
}
