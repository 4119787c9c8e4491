"""Installs PyTorch and the engine's other libraries into the extension's own folder.

Only `box` and `operators` import bpy as they load, so the rest can be used without Blender.
"""

from typing import Any

from .command import SUMMARY, add_options, run
from .state import activate, explain, is_ready

__all__ = [
    "SUMMARY",
    "activate",
    "add_options",
    "draw",
    "explain",
    "is_ready",
    "register",
    "run",
    "unregister",
]


def draw(layout: Any) -> None:
    from . import box

    box.draw(layout)


def register() -> None:
    from . import operators

    operators.register()


def unregister() -> None:
    from . import operators

    operators.unregister()
