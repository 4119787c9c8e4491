"""Installs PyTorch and the engine's other libraries into the extension's own folder.

Only `box`, `command` and `operators` import bpy as they load, so the rest work without Blender.
"""

from typing import Any

from .state import activate, explain, is_ready

__all__ = ["activate", "draw", "explain", "is_ready", "register", "unregister"]


def draw(layout: Any) -> None:
    from . import box

    box.draw(layout)


def register() -> None:
    from . import operators

    operators.register()


def unregister() -> None:
    from . import operators

    operators.unregister()
