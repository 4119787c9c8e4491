"""The add-on's preferences: what belongs to this machine, and not to a file."""

import bpy

from . import libraries, settings, worker
from .download import draw_offer
from .memory import MESHFLOW_OT_release
from .models import dino_folder
from .widgets import draw_messages, draw_progress


class MESHFLOW_AP_preferences(bpy.types.AddonPreferences):
    bl_idname = settings.ADD_ON

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        libraries.draw(layout)
        column = layout.column()
        column.use_property_split = True
        for name in ("device", "model_folder", "dino_folder"):
            column.prop(self, name)
        if worker.current:
            draw_progress(layout, worker.current)
        elif libraries.is_ready() and dino_folder(self.dino_folder) is None:
            draw_offer(layout, context)
        draw_messages(layout, context)
        layout.operator(MESHFLOW_OT_release.bl_idname)


MESHFLOW_AP_preferences.__annotations__ = dict(settings.MACHINE_SETTINGS)
