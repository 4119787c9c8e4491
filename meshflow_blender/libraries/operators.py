"""The operators that install the libraries and cancel that, and the choices beside the button."""

import atexit
import threading
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import bpy

from ...engine.commands.display import ProgressDisplay
from ...engine.errors import MeshFlowError
from ..widgets import redraw_panels
from . import state
from .job import Job, Request, computer

REDRAW = 0.1  # Seconds
VARIANT = partial(
    bpy.props.EnumProperty,
    name="Build",
    items=(
        ("AUTO", "Automatic", "For the graphics card, if PyTorch can use it"),
        ("CPU", "CPU", "A much smaller download, which works without a graphics card"),
        ("CUDA", "NVIDIA GPU", "A large download, for NVIDIA cards on Windows and Linux"),
    ),
)
WHEELS = partial(
    bpy.props.StringProperty,
    name="Wheels",
    description="A folder of .whl files to install from, with no network. Leave empty to download",
    subtype="DIR_PATH",
)

job: Job | None = None  # The latest, kept for its error
_survey: threading.Thread | None = None


class MESHFLOW_OT_install_libraries(bpy.types.Operator):
    """Install PyTorch and MeshFlow's other libraries into its own folder"""

    bl_idname = "meshflow.install_libraries"
    bl_label = "Install Libraries"
    bl_options: ClassVar = {"INTERNAL"}
    __annotations__ |= {
        "variant": VARIANT(options={"SKIP_SAVE"}),
        "wheels": WHEELS(options={"SKIP_SAVE"}),
        "reinstall": bpy.props.BoolProperty(
            name="Reinstall", description="Replace even a whole install", options={"SKIP_SAVE"}
        ),
    }

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set(state.Status.INSTALLING.value)
        return not state.process.is_installing

    def invoke(self, context: Any, event: Any) -> set[str]:
        global job
        job = Job(self._request().install)
        _watch()
        return {"FINISHED"}

    def execute(self, context: Any) -> set[str]:
        try:
            with ProgressDisplay() as display:
                self._request().install(display)
        except MeshFlowError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, state.status().value)
        return {"FINISHED"}

    def _request(self) -> Request:
        wheels = Path(bpy.path.abspath(self.wheels)) if self.wheels else None
        return Request(self.variant, wheels, bpy.app.online_access, self.reinstall)


class MESHFLOW_OT_cancel_install(bpy.types.Operator):
    """Stop the install, and delete what it has fetched"""

    bl_idname = "meshflow.cancel_install"
    bl_label = "Cancel"
    bl_options: ClassVar = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return job is not None and job.thread.is_alive() and not job.cancelled.is_set()

    def execute(self, context: Any) -> set[str]:
        assert job is not None
        job.cancelled.set()
        return {"FINISHED"}


CLASSES = (MESHFLOW_OT_install_libraries, MESHFLOW_OT_cancel_install)


def knows_computer() -> bool:
    """Looks for a GPU on a thread, the first time that it is asked."""
    global _survey
    if _survey is None:
        _survey = threading.Thread(target=computer, daemon=True)
        _survey.start()
        _watch()
    return not _survey.is_alive()


def register() -> None:
    if MESHFLOW_OT_install_libraries.is_registered:
        return
    state.store()  # While on the main thread
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.WindowManager.meshflow_variant = VARIANT()
    bpy.types.WindowManager.meshflow_wheels = WHEELS()
    atexit.register(_stop)


def unregister() -> None:
    if not MESHFLOW_OT_install_libraries.is_registered:
        return
    _stop()
    atexit.unregister(_stop)
    if bpy.app.timers.is_registered(_redraw):
        bpy.app.timers.unregister(_redraw)
    del bpy.types.WindowManager.meshflow_variant, bpy.types.WindowManager.meshflow_wheels
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)


def _stop() -> None:
    if job is not None:
        job.cancelled.set()
        job.thread.join()


def _watch() -> None:
    # A timer, as opening another file would end a modal operator.
    if not bpy.app.timers.is_registered(_redraw):
        bpy.app.timers.register(_redraw, first_interval=REDRAW, persistent=True)


def _redraw() -> float | None:
    is_busy = state.process.is_installing or (_survey is not None and _survey.is_alive())
    redraw_panels(bpy.context)
    return REDRAW if is_busy else None
