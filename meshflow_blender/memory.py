"""Frees the model on request and before a render, and deleted sources on saving."""

import bpy
from bpy.app.handlers import persistent

from . import runtime, worker
from .selection import is_deleted


class MESHFLOW_OT_release(bpy.types.Operator):
    """Unload the model, which frees its GPU memory. The next run loads it again"""

    bl_idname = "meshflow.release"
    bl_label = "Free Memory"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        cls.poll_message_set("No model is loaded")
        return runtime.is_loaded()

    def execute(self, context: bpy.types.Context) -> set[str]:
        worker.when_idle(runtime.release)
        return {"FINISHED"}


@persistent  # type: ignore[untyped-decorator]
def make_room_for_render(*_: object) -> None:
    if runtime.holds_gpu_memory():
        worker.when_idle(runtime.release)


@persistent  # type: ignore[untyped-decorator]
def forget_deleted_sources(*_: object) -> None:
    """Otherwise a result would keep its whole scan in the file."""
    for item in bpy.data.objects:
        if not item.library and item.meshflow_source and is_deleted(item.meshflow_source):
            item.meshflow_source = None
