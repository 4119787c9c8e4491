"""The MeshFlow tab of the 3D view's sidebar."""

import textwrap

import bpy

from . import runtime, settings
from .generate import MESHFLOW_OT_generate
from .models import describe_choice
from .selection import obstacle, selected_sources

CHARACTER_WIDTH, MARGINS = 6.5, 80  # In pixels, at an interface scale of 1.


class MESHFLOW_PT_main(bpy.types.Panel):
    bl_label = "MeshFlow"
    bl_category = "MeshFlow"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        sources = selected_sources(context)
        if reason := obstacle(context):
            layout.label(text=reason, icon="INFO")
        else:
            name = sources[0].name if len(sources) == 1 else f"{len(sources)} objects"
            layout.label(text=name, icon="OBJECT_DATA", translate=False)
        _draw_settings(layout, context)

        button = layout.row()
        button.scale_y = 1.5
        button.operator(MESHFLOW_OT_generate.bl_idname, icon="MESH_ICOSPHERE")

        for message, icon in runtime.last_run:
            _paragraph(layout, context, message, icon)


def _draw_settings(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    def value(name: str) -> str:
        return getattr(*settings.locate(context, name))

    def draw(*names: str) -> None:
        for name in names:
            layout.prop(*settings.locate(context, name))

    draw("model")
    if value("model") == "FOLDER":
        draw("model_folder")
    takes_image, remarks = describe_choice(value("model"), value("model_folder"))
    for remark in remarks:
        _paragraph(layout, context, remark, "ERROR")
    if takes_image or value("reference_image"):  # One that is set must stay in reach.
        draw("reference_image")
    draw("vertices", "seed", "recovery", "close_holes", "custom_normals", "device")


def _paragraph(
    layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: str
) -> None:
    """Labels do not wrap by themselves."""
    pixels = context.region.width / context.preferences.system.ui_scale - MARGINS
    lines = layout.column(align=True)
    for number, line in enumerate(textwrap.wrap(text, max(10, int(pixels / CHARACTER_WIDTH)))):
        lines.label(text=line, icon="BLANK1" if number else icon, translate=False)
