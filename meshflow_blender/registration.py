"""Adds the operator, the panel and their settings to Blender, and takes them out again."""

import atexit
import typing

import bpy

from . import runtime, settings
from .generate import MESHFLOW_OT_generate
from .panel import MESHFLOW_PT_main

CLASSES = (MESHFLOW_OT_generate, MESHFLOW_PT_main)


def register() -> None:
    if MESHFLOW_OT_generate.is_registered:
        return
    settings.register()
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    atexit.unregister(_let_blender_exit)
    atexit.register(_let_blender_exit)


def unregister() -> None:
    if not MESHFLOW_OT_generate.is_registered:
        return
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
    settings.unregister()
    runtime.release()


def _let_blender_exit() -> None:
    """The bpy module hangs or crashes at exit while Python still holds any of its types."""
    if not __name__.startswith("bl_ext."):  # Blender unregisters extensions itself.
        unregister()
    # The glTF exporter's annotations put bpy types in these caches, and torch keeps them alive.
    for clear_cache in getattr(typing, "_cleanups", ()):
        clear_cache()
