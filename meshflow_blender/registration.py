"""Adds the operators, the panel and their settings to Blender, and takes them out again."""

import atexit
import gc
import typing

import bpy
from bpy.app.handlers import persistent

from . import libraries, memory, panel, runtime, settings, status, worker
from .download import MESHFLOW_OT_download_dino
from .generate import MESHFLOW_OT_generate, MESHFLOW_OT_generate_from_image
from .preferences import MESHFLOW_AP_preferences
from .regenerate import MESHFLOW_OT_regenerate, MESHFLOW_OT_variations
from .slow import MESHFLOW_OT_cancel


@persistent  # type: ignore[untyped-decorator]
def _leave_file(*_: object) -> None:
    worker.stop()
    status.clear()


IS_EXTENSION = __name__.startswith("bl_ext.")
CLASSES = (
    *[MESHFLOW_AP_preferences] * IS_EXTENSION,
    MESHFLOW_OT_generate,
    MESHFLOW_OT_generate_from_image,
    MESHFLOW_OT_regenerate,
    MESHFLOW_OT_variations,
    MESHFLOW_OT_cancel,
    MESHFLOW_OT_download_dino,
    memory.MESHFLOW_OT_release,
    *panel.PANELS,
)
HANDLERS = (
    (bpy.app.handlers.load_pre, _leave_file),
    (bpy.app.handlers.render_init, memory.make_room_for_render),
    (bpy.app.handlers.save_pre, memory.forget_deleted_sources),
)
_commands: list[object] = []


def register() -> None:
    if MESHFLOW_OT_generate.is_registered:
        return
    libraries.register()
    settings.register()
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    for handlers, handler in HANDLERS:
        handlers.append(handler)
    if IS_EXTENSION:
        _commands.append(bpy.utils.register_cli_command("meshflow", _run_command))
    atexit.unregister(_let_blender_exit)
    atexit.register(_let_blender_exit)


def unregister() -> None:
    if not MESHFLOW_OT_generate.is_registered:
        return
    worker.join()
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    for handlers, handler in HANDLERS:
        handlers.remove(handler)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
    settings.unregister()
    libraries.unregister()
    runtime.release()
    status.clear()


def _run_command(arguments: list[str]) -> int:
    from .command import main  # Most sessions never need the command line's modules.

    return main(arguments)


def _let_blender_exit() -> None:
    """The bpy module hangs or crashes at exit while Python still holds any of its types."""
    if not IS_EXTENSION:  # Blender unregisters extensions itself.
        unregister()
    gc.unfreeze()  # What a loaded model keeps from the collector may include those types.
    # The glTF exporter's annotations put bpy types in these caches, and torch keeps them alive.
    for clear_cache in getattr(typing, "_cleanups", ()):
        clear_cache()
    typing.clear_overloads()  # Likewise, by way of the modules that declared them
