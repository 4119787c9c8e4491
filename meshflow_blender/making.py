"""What the operators that make meshes share."""

from functools import partial
from typing import ClassVar

import bpy

from . import libraries, status
from .fulfil import Made, fulfil
from .orders import Order
from .result import add_result, select_only, show, unwrap
from .slow import SlowOperator
from .summary import summarise
from .worker import Work


class MakingOperator(SlowOperator):
    # Without REGISTER, as the redo panel would generate on the main thread at each drag.
    bl_options: ClassVar = {"UNDO"}

    def orders(self, context: bpy.types.Context) -> list[Order]:
        raise NotImplementedError

    def deliver(self, context: bpy.types.Context, made: Made) -> bpy.types.Object:
        return add_result(context, made)

    def prepare(self, context: bpy.types.Context) -> Work:
        libraries.activate()
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")  # Edits reach the mesh only on leaving.
        self._scene = context.scene.session_uid, context.scene.name
        return partial(fulfil, self.orders(context))

    def reason_to_wait(self, context: bpy.types.Context) -> str | None:
        if context.scene.session_uid != self._scene[0]:
            return f"Ready: return to {self._scene[1]}"
        # Other modes have undo steps of their own, which cannot hold a new object.
        return None if context.mode == "OBJECT" else "Ready: return to Object Mode"

    def finish(self, context: bpy.types.Context, outcome: list[Made]) -> None:
        """The scene changes only now, so that a failure leaves it as it was."""
        results = [self.deliver(context, made) for made in outcome]
        context.view_layer.update()
        for made, result in zip(outcome, results, strict=True):
            show(context, result)
            if made.recipe.unwrap:
                unwrap(context, result)
        select_only(context, results)
        warnings = (f"{made.order.name}: {text}" for made in outcome for text in made.mesh.warnings)
        for warning in dict.fromkeys(warnings):
            self.tell("WARNING", warning)
        status.figures.update(summarise(outcome, context.scene.unit_settings))
        self.report({"INFO"}, ", ".join(f"{name} {text}" for name, text in status.figures.items()))
