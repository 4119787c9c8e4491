"""Adds the operator, the panel and their settings to Blender, and takes them out again."""

import atexit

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
    if not __name__.startswith("bl_ext."):
        # The bpy module crashes or hangs at exit if classes registered by a script remain.
        atexit.register(unregister)


def unregister() -> None:
    if not MESHFLOW_OT_generate.is_registered:
        return
    atexit.unregister(unregister)
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
    settings.unregister()
    runtime.release()
