"""The panel's settings, which are also the operator's arguments.

They are plain properties: the bpy 4.2 module crashes at exit once it has seen a PropertyGroup.
"""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty

from ..engine.generate.card import PUBLISHED
from ..engine.hub import ENTRIES
from ..engine.limits import MAX_SEED, MAX_VERTICES, MIN_VERTICES

DOWNLOADS = {name.upper().replace("-", "_"): name for name in PUBLISHED}  # By the menu's identifier
PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()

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
    "recovery": EnumProperty(
        name="Recovery",
        description="How the model's edges become faces",
        items=[
            ("FITTED", "Fitted", "Choose clean faces, patch holes and fit the mesh to the source"),
            ("PAPER", "Paper's Rule", "Every triangle of edges. Often non-manifold or over budget"),
        ],
        options=set(),
    ),
    "reference_image": StringProperty(
        name="Reference Image",
        description="An optional picture of the object, for Meta's models",
        subtype="FILE_PATH",
        options=PATH_OPTIONS,
    ),
}
# Never saved, because a file may be opened on another machine.
MACHINE_SETTINGS = {
    "model": EnumProperty(
        name="Model",
        description="The network that places the vertices and edges",
        items=[
            ("BUNDLED", "Bundled", "Small and quick, and free for any use"),
            *(
                (key, f"{ENTRIES[name].title} (non-commercial)", ENTRIES[name].licence)
                for key, name in DOWNLOADS.items()
            ),
            ("FOLDER", "From a Folder", "A trained or converted model, or a published bundle"),
        ],
        options=set(),
    ),
    "model_folder": StringProperty(
        name="Folder",
        description="The folder that holds the model's config and weights",
        subtype="DIR_PATH",
        options=PATH_OPTIONS,
    ),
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
