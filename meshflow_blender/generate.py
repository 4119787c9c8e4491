"""The Generate Mesh operator."""

import time
from typing import ClassVar

import bpy

from ..engine import MeshFlowError
from . import runtime, settings
from .models import chosen_folder
from .selection import obstacle, selected_sources
from .summary import summarise


class MESHFLOW_OT_generate(bpy.types.Operator):
    """Make a new low-poly mesh from each selected point cloud or dense mesh"""

    bl_idname = "meshflow.generate"
    bl_label = "Generate Mesh"
    bl_options: ClassVar = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if reason := obstacle(context):
            cls.poll_message_set(reason)
        return reason is None

    def execute(self, context: bpy.types.Context) -> set[str]:
        for name in settings.ALL:
            # Values that Blender remembers from the previous run count as not set.
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(*settings.locate(context, name)))
        runtime.last_run.clear()
        context.window_manager.progress_begin(0, 1)
        try:
            self._generate(context)
        except MeshFlowError as error:
            self._tell("ERROR", str(error))
            return {"CANCELLED"}
        finally:
            context.window_manager.progress_end()
        return {"FINISHED"}

    def _generate(self, context: bpy.types.Context) -> None:
        folder = chosen_folder(self.model, self.model_folder)
        engine = runtime.engine_for(folder, self.device.lower())
        if image := self.reference_image and bpy.path.abspath(self.reference_image):
            runtime.require("PIL")
        # These need the engine's libraries, and the add-on must enable without them.
        from .frame import Frame
        from .result import add_result
        from .source import read_source

        start, depsgraph, made = time.perf_counter(), context.evaluated_depsgraph_get(), []
        for source in selected_sources(context):
            try:
                frame = Frame(source.evaluated_get(depsgraph))
                mesh = engine.generate(
                    read_source(source, frame, depsgraph),
                    vertices=self.vertices,
                    seed=self.seed,
                    close_holes=self.close_holes,
                    image=image or None,
                    up=frame.up,
                    recovery=self.recovery.lower(),
                    progress=lambda done, _: context.window_manager.progress_update(done),
                )
                if not len(mesh.faces):
                    raise MeshFlowError(*mesh.warnings)
            except MeshFlowError as error:
                raise MeshFlowError(f"{source.name}: {error}") from error
            made.append((source, frame, mesh))

        # The scene changes only now, so that a failure leaves it as it was.
        for item in context.selected_objects:
            item.select_set(False)
        for source, frame, mesh in made:
            result = add_result(context, source, frame, mesh, self.custom_normals)
            result.select_set(True)
            context.view_layer.objects.active = result
            for warning in mesh.warnings:
                self._tell("WARNING", f"{source.name}: {warning}")
        summary = summarise([mesh for *_, mesh in made], context.scene.unit_settings)
        seconds = time.perf_counter() - start
        self._tell("INFO", f"{summary}, {seconds:.1f} s on {engine.device}")

    def _tell(self, level: str, message: str) -> None:
        self.report({level}, message)
        runtime.last_run.append((message, "CHECKMARK" if level == "INFO" else "ERROR"))


MESHFLOW_OT_generate.__annotations__ = dict(settings.ALL)
