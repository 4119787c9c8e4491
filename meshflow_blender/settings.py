"""The panel's settings, which are also the operator's arguments.

They are plain properties: the bpy 4.2 module crashes at exit once it has seen a PropertyGroup.
"""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ..engine.limits import MAX_SEED, MAX_VERTICES, MIN_VERTICES

# Saved in .blend files as Scene.meshflow_<name>, so names and meanings must not change.
SCENE_SETTINGS = {
    "vertices": IntProperty(
        name="Vertex Budget",
        description="The most vertices that the mesh may have",
        default=500,
        min=MIN_VERTICES,
        max=MAX_VERTICES,
        options=set(),
    ),
    "seed": IntProperty(
        name="Seed",
        description="Each seed gives a different mesh of the same shape",
        min=0,
        max=MAX_SEED,
        options=set(),
    ),
    "close_holes": BoolProperty(
        name="Close Holes",
        description="Also close real openings, such as the back of a one-sided scan",
        options=set(),
    ),
    "custom_normals": BoolProperty(
        name="Custom Normals",
        description="Shade with the normals that the model predicts. They smooth over creases",
        options=set(),
    ),
}
# Never saved, because a file may be opened on another machine.
MACHINE_SETTINGS = {
    "device": EnumProperty(
        name="Device",
        description="Where the model runs",
        items=[
            ("AUTO", "Best Available", "A GPU if there is one, and otherwise the processor"),
            ("CPU", "CPU", "The processor"),
            ("CUDA", "CUDA", "An NVIDIA GPU"),
            ("MPS", "Apple GPU", "The GPU of an Apple silicon Mac"),
        ],
        options=set(),
    ),
}
ALL = SCENE_SETTINGS | MACHINE_SETTINGS
_OWNERS = (bpy.types.Scene, SCENE_SETTINGS), (bpy.types.WindowManager, MACHINE_SETTINGS)


def locate(context: bpy.types.Context, name: str) -> tuple[Any, str]:
    """The owner and the property that hold the panel's value for a setting."""
    return context.scene if name in SCENE_SETTINGS else context.window_manager, f"meshflow_{name}"


def register() -> None:
    for owner, definitions in _OWNERS:
        for name, definition in definitions.items():
            setattr(owner, f"meshflow_{name}", definition)


def unregister() -> None:
    for owner, definitions in _OWNERS:
        for name in definitions:
            delattr(owner, f"meshflow_{name}")
