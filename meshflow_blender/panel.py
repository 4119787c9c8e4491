"""The MeshFlow tab of the 3D view's sidebar."""

import textwrap

import bpy

from . import runtime, settings
from .generate import MESHFLOW_OT_generate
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
        for setting in settings.ALL:
            layout.prop(*settings.locate(context, setting))

        button = layout.row()
        button.scale_y = 1.5
        button.operator(MESHFLOW_OT_generate.bl_idname, icon="MESH_ICOSPHERE")

        # Labels do not wrap by themselves.
        pixels = context.region.width / context.preferences.system.ui_scale - MARGINS
        for message, icon in runtime.last_run:
            lines = layout.column(align=True)
            for number, line in enumerate(
                textwrap.wrap(message, max(10, int(pixels / CHARACTER_WIDTH)))
            ):
                lines.label(text=line, icon="BLANK1" if number else icon, translate=False)
