"""The panel's settings, which are also the operator's arguments.

They are plain properties: the bpy 4.2 module crashes at exit once it has seen a PropertyGroup.
"""

from typing import Any, NamedTuple

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, PointerProperty, StringProperty

from ..engine.generate.card import PUBLISHED
from ..engine.hub import ENTRIES
from ..engine.limits import MAX_SEED, MAX_VERTICES, MIN_VERTICES

DOWNLOADS = {name.upper().replace("-", "_"): name for name in PUBLISHED}  # By the menu's identifier
PATH_OPTIONS = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
ADD_ON = __name__.rsplit(".", 2)[0]

# Saved in .blend files as Scene.meshflow_<name> and, for results, as Object.meshflow_<name>.
# So names, meanings and the order of menu items must not change.
MESH_SETTINGS = {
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
    "quads": BoolProperty(
        name="Quads",
        description="Pair triangles into quads, except across creases",
        options=set(),
    ),
    "mirror": EnumProperty(
        name="Mirror",
        description="Make the mesh exactly symmetric, along one of the object's own axes",
        items=[
            ("NONE", "Off", "Follow the source on both sides"),
            *((axis, axis, f"Mirror along the object's {axis} axis") for axis in "XYZ"),
        ],
        options=set(),
    ),
    "colours": BoolProperty(
        name="Colours",
        description="Carry the source's colours over, as a colour attribute",
        default=True,
        options=set(),
    ),
    "unwrap": BoolProperty(
        name="UV Unwrap",
        description="Add a UV map, by Smart UV Project",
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
LEVELS = StringProperty(
    name="More Budgets",
    description="Vertex budgets for further levels of detail, such as: 250, 100",
    options=set(),
)
SOURCE_KIND = EnumProperty(
    name="Source",
    items=[
        ("SELECTION", "Selection", "The selected point clouds, meshes or image empties"),
        ("IMAGE", "Image", "Any image in this file"),
    ],
    options=set(),
)
IMAGE = PointerProperty(type=bpy.types.Image, name="Image", description="A picture of one object")
SOURCE = PointerProperty(
    type=bpy.types.Object,
    name="Source",
    description="What this mesh was made from. Clear it to make this an ordinary object",
)
MODEL = EnumProperty(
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
)
# In the preferences, because a file may be opened on another machine.
MACHINE_SETTINGS = {
    "model_folder": StringProperty(
        name="Model Folder",
        description="The folder that holds the model's config and weights",
        subtype="DIR_PATH",
        options=PATH_OPTIONS,
    ),
    "dino_folder": StringProperty(
        name="DINOv2 Folder",
        description="A copy of facebook/dinov2-small, for pictures. Leave empty to download it",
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
ARGUMENTS = MESH_SETTINGS | {"levels": LEVELS, "model": MODEL} | MACHINE_SETTINGS
_SCENE = MESH_SETTINGS | {"levels": LEVELS, "source_kind": SOURCE_KIND, "image": IMAGE}
_OWNERS = (
    (bpy.types.Scene, _SCENE),
    (bpy.types.Object, MESH_SETTINGS | {"model": MODEL, "source": SOURCE, "image": IMAGE}),
    # Never saved. It also stands in for the preferences, which a pip install has none of.
    (bpy.types.WindowManager, MACHINE_SETTINGS | {"model": MODEL}),
)


class Recipe(NamedTuple):
    """The settings that a result remembers."""

    model: str
    vertices: int
    seed: int
    quads: bool
    mirror: str
    colours: bool
    unwrap: bool
    close_holes: bool
    custom_normals: bool
    recovery: str
    reference_image: str

    @classmethod
    def of(cls, result: bpy.types.Object) -> "Recipe":
        return cls(*(getattr(result, f"meshflow_{name}") for name in cls._fields))

    def store(self, result: bpy.types.Object) -> None:
        for name, value in self._asdict().items():
            setattr(result, f"meshflow_{name}", value)


def locate(
    context: bpy.types.Context, name: str, result: bpy.types.Object | None = None
) -> tuple[Any, str]:
    """The owner and the property that hold a setting, for new meshes or for a result."""
    if result is not None and name in Recipe._fields:
        return result, f"meshflow_{name}"
    if name in MACHINE_SETTINGS and (add_on := context.preferences.addons.get(ADD_ON)):
        return add_on.preferences, name
    return context.scene if name in _SCENE else context.window_manager, f"meshflow_{name}"


def value(context: bpy.types.Context, name: str, result: bpy.types.Object | None = None) -> Any:
    return getattr(*locate(context, name, result))


def register() -> None:
    for owner, definitions in _OWNERS:
        for name, definition in definitions.items():
            setattr(owner, f"meshflow_{name}", definition)


def unregister() -> None:
    for owner, definitions in _OWNERS:
        for name in definitions:
            delattr(owner, f"meshflow_{name}")
