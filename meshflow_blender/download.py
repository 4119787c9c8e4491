"""The one download that pictures need."""

from functools import partial
from pathlib import Path

import bpy

from ..engine import hub
from . import libraries, worker
from .models import DINO
from .slow import SlowOperator
from .widgets import paragraph

OFFLINE = "Allow Online Access is off, in Preferences > System > Network."


class MESHFLOW_OT_download_dino(SlowOperator, bpy.types.Operator):
    """Download DINOv2 from huggingface.co. Your pictures never leave this computer"""

    bl_idname = "meshflow.download_dino"
    bl_label = "Download DINOv2"

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return None if bpy.app.online_access else OFFLINE

    def prepare(self, context: bpy.types.Context) -> worker.Work:
        libraries.activate()
        return partial(hub.download, "dinov2", None)

    def finish(self, context: bpy.types.Context, outcome: Path) -> None:
        self.tell("INFO", "DINOv2 is ready")


def draw_offer(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    box = layout.box()
    offer = f"Pictures need Meta's {DINO.title} ({DINO.licence}), once, from huggingface.co."
    paragraph(box, context, offer, "INFO")
    if reason := MESHFLOW_OT_download_dino.obstacle(context):
        paragraph(box, context, f"{reason} Or give a DINOv2 folder in MeshFlow's preferences.")
    text = f"Download ({hub.format_size(DINO.size)})"
    box.operator(MESHFLOW_OT_download_dino.bl_idname, text=text, icon="IMPORT")
