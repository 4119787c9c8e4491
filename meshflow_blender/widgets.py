"""Pieces that the panel and the preferences both draw."""

import textwrap

import bpy

from . import status, worker

CHARACTER_WIDTH, MARGINS = 6.2, 85  # In pixels, at an interface scale of 1.
ICONS = {"INFO": "INFO", "WARNING": "ERROR", "ERROR": "CANCEL"}


def paragraph(
    layout: bpy.types.UILayout, context: bpy.types.Context, text: str, icon: str = "BLANK1"
) -> None:
    """Labels do not wrap by themselves."""
    pixels = context.region.width / context.preferences.system.ui_scale - MARGINS
    lines = layout.column(align=True)
    lines.scale_y = 0.85
    for number, line in enumerate(textwrap.wrap(text, max(10, int(pixels / CHARACTER_WIDTH)))):
        is_indented = number > 0 and icon != "NONE"
        lines.label(text=line, icon="BLANK1" if is_indented else icon, translate=False)


def draw_progress(layout: bpy.types.UILayout, task: worker.Task) -> None:
    row = layout.row(align=True)
    row.scale_y = 1.5
    row.progress(factor=task.done, text=task.stage, translate=False)
    row.operator("meshflow.cancel", text="", icon="X")


def draw_messages(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    for level, text in status.messages:
        column = layout.column()
        column.alert = level == "ERROR"
        paragraph(column, context, text, ICONS[level])


def redraw_panels(context: bpy.types.Context) -> None:
    """Only the panels: to redraw a heavy scan for each step of the bar would slow the window."""
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) in {("VIEW_3D", "UI"), ("PREFERENCES", "WINDOW")}:
                    region.tag_redraw()
