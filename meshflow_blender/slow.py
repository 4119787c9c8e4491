"""Operators that work in the background after a click, and block when a script calls them."""

import traceback
from collections.abc import Callable
from typing import Any

import bpy

from ..engine import MeshFlowError
from ..engine.errors import first_line
from . import libraries, status, worker
from .widgets import redraw_panels

TICK = 0.05  # Seconds between looks at the worker
BUSY = "MeshFlow is already working"


class SlowOperator:
    """`prepare` reads Blender's data and returns the work, whose outcome goes to `finish`."""

    report: Callable[[set[str], str], None]

    def prepare(self, context: bpy.types.Context) -> worker.Work:
        raise NotImplementedError

    def finish(self, context: bpy.types.Context, outcome: Any) -> None:
        raise NotImplementedError

    def reason_to_wait(self, context: bpy.types.Context) -> str | None:
        """Why `finish` cannot run yet, if it cannot."""
        return None

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return None

    @classmethod
    def poll(cls: Any, context: bpy.types.Context) -> bool:
        if reason := BUSY if worker.current else cls.obstacle(context):
            cls.poll_message_set(reason)
        return reason is None

    def execute(self, context: bpy.types.Context) -> set[str]:
        manager = context.window_manager
        status.clear()
        worker.join()
        manager.progress_begin(0, 1)
        try:
            work = self.prepare(context)
            self.finish(context, work(lambda done, _: manager.progress_update(done)))
        except Exception as error:
            return self._fail(error)
        finally:
            manager.progress_end()
        return {"FINISHED"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        status.clear()
        redraw_panels(context)
        try:
            self._task = worker.start(self.prepare(context))
        except Exception as error:
            return self._fail(error)
        self._shown = self._task.done, ""
        self._timer = context.window_manager.event_timer_add(TICK, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        task = self._task
        if task.is_cancelled or (event.type, event.value) == ("ESC", "PRESS"):
            self.cancel(context)
            self.tell("INFO", "Cancelled")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        if task.future.done():
            if task.future.exception() or not (reason := self.reason_to_wait(context)):
                return self._collect(context)
            task.stage = reason
        if self._shown != (task.done, task.stage):
            self._shown = task.done, task.stage
            redraw_panels(context)
        return {"PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Blender also calls this when it opens another file, closes the window or quits."""
        if worker.current is self._task:
            worker.stop()
        context.window_manager.event_timer_remove(self._timer)
        redraw_panels(context)

    def tell(self, level: str, message: str) -> None:
        self.report({level}, message)
        status.messages.append((level, message))

    def _collect(self, context: bpy.types.Context) -> set[str]:
        self.cancel(context)
        try:
            self.finish(context, self._task.future.result())
        except Exception as error:
            return self._fail(error)
        return {"FINISHED"}

    def _fail(self, error: Exception) -> set[str]:
        self.tell("ERROR", _explain(error))
        return {"CANCELLED"}


def _explain(error: Exception) -> str:
    if isinstance(error, MeshFlowError):
        return str(error)
    if isinstance(error, ImportError):
        return libraries.explain(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or use a lighter source."
    traceback.print_exception(error)
    return f"MeshFlow met a fault of its own: {first_line(error)}. The console has the details."


class MESHFLOW_OT_cancel(bpy.types.Operator):
    """Stop, and leave the scene as it is (Esc)"""

    bl_idname = "meshflow.cancel"
    bl_label = "Cancel MeshFlow"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return worker.current is not None

    def execute(self, context: bpy.types.Context) -> set[str]:
        worker.stop()
        return {"FINISHED"}
