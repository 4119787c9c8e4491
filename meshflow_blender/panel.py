"""The MeshFlow tab of the 3D view's sidebar.

With results selected it shows the active one's own settings, and otherwise those for new meshes.
"""

from typing import ClassVar

import bpy

from . import libraries, settings, status, worker
from .download import draw_offer
from .generate import NO_IMAGE, MESHFLOW_OT_generate, MESHFLOW_OT_generate_from_image
from .memory import MESHFLOW_OT_release
from .models import describe_choice, dino_folder
from .regenerate import MESHFLOW_OT_regenerate, MESHFLOW_OT_variations
from .selection import Source, is_picture, selected_results, selected_sources, source_of
from .widgets import draw_messages, draw_progress, paragraph


class _Tab:
    bl_category = "MeshFlow"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    layout: bpy.types.UILayout


class MESHFLOW_PT_main(_Tab, bpy.types.Panel):
    bl_label = "MeshFlow"

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        if not libraries.is_ready():
            libraries.draw(layout)
            return
        layout.row().prop(context.scene, "meshflow_source_kind", expand=True)
        sources, obstacle = _draw_source(layout, context)
        column = _draw_settings(layout, context, "vertices", "seed", "quads")
        column.row().prop(*settings.locate(context, "mirror", _shown_result(context)), expand=True)
        for remark in _describe_model(context)[1]:
            paragraph(layout, context, remark, "ERROR")

        lacks_dino = any(map(is_picture, sources)) and not dino_folder(
            settings.value(context, "dino_folder")
        )
        if worker.current:
            draw_progress(layout, worker.current)
        elif lacks_dino:
            draw_offer(layout, context)
        else:
            _draw_buttons(layout, context, obstacle)
        draw_messages(layout, context)
        if status.figures:
            _draw_figures(layout)


class _Section(_Tab):
    bl_parent_id = "MESHFLOW_PT_main"
    bl_options: ClassVar = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return libraries.is_ready()


class MESHFLOW_PT_surface(_Section, bpy.types.Panel):
    bl_label = "Surface"

    def draw(self, context: bpy.types.Context) -> None:
        _draw_settings(self.layout, context, "colours", "unwrap", "close_holes", "custom_normals")


class MESHFLOW_PT_levels(_Section, bpy.types.Panel):
    bl_label = "Levels of Detail"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return libraries.is_ready() and _shown_result(context) is None

    def draw(self, context: bpy.types.Context) -> None:
        column = _draw_settings(self.layout, context)
        column.prop(context.scene, "meshflow_levels", placeholder="250, 100")


class MESHFLOW_PT_model(_Section, bpy.types.Panel):
    bl_label = "Model"

    def draw(self, context: bpy.types.Context) -> None:
        result, names = _shown_result(context), ["model"]
        if settings.value(context, "model", result) == "FOLDER":
            names.append("model_folder")
        # One that is set must stay in reach.
        if _describe_model(context)[0] or settings.value(context, "reference_image", result):
            names.append("reference_image")
        _draw_settings(self.layout, context, *names, "recovery", "device")
        self.layout.operator(MESHFLOW_OT_release.bl_idname)


PANELS = MESHFLOW_PT_main, MESHFLOW_PT_surface, MESHFLOW_PT_levels, MESHFLOW_PT_model


def _shown_result(context: bpy.types.Context) -> bpy.types.Object | None:
    results = [] if _uses_image(context) else selected_results(context)
    return results[-1] if results else None


def _uses_image(context: bpy.types.Context) -> bool:
    return context.scene.meshflow_source_kind == "IMAGE"


def _describe_model(context: bpy.types.Context) -> tuple[bool, list[str]]:
    model = settings.value(context, "model", _shown_result(context))
    return describe_choice(model, settings.value(context, "model_folder"))


def _draw_source(
    layout: bpy.types.UILayout, context: bpy.types.Context
) -> tuple[list[Source], str | None]:
    """Returns the sources, and why nothing can be made of them if that is so."""
    if _uses_image(context):
        layout.template_ID(context.scene, "meshflow_image", open="image.open")
        image = context.scene.meshflow_image
        return ([image], None) if image else ([], NO_IMAGE)
    if result := _shown_result(context):
        results = selected_results(context)
        name = "meshflow_source" if result.meshflow_source else "meshflow_image"
        _draw_settings(layout, context).prop(result, name, text="Made From")
        if len(results) > 1:
            paragraph(layout, context, f"{len(results)} meshes. Settings of {result.name}:", "INFO")
        return [source_of(item) for item in results], MESHFLOW_OT_regenerate.obstacle(context)
    if sources := selected_sources(context):
        name = sources[0].name if len(sources) == 1 else f"{len(sources)} objects"
        icon = "IMAGE_DATA" if is_picture(sources[0]) else "OBJECT_DATA"
        layout.label(text=name, icon=icon, translate=False)
    return sources, MESHFLOW_OT_generate.obstacle(context)


def _draw_settings(
    layout: bpy.types.UILayout, context: bpy.types.Context, *names: str
) -> bpy.types.UILayout:
    column, result = layout.column(), _shown_result(context)
    column.use_property_split, column.use_property_decorate = True, False
    for name in names:
        column.prop(*settings.locate(context, name, result))
    return column


def _draw_buttons(
    layout: bpy.types.UILayout, context: bpy.types.Context, obstacle: str | None
) -> None:
    row = layout.row(align=True)
    row.scale_y, row.enabled = 1.5, obstacle is None
    if _shown_result(context):
        row.operator(MESHFLOW_OT_regenerate.bl_idname, icon="FILE_REFRESH")
        row.operator(MESHFLOW_OT_variations.bl_idname, icon="DUPLICATE")
    else:
        operator = MESHFLOW_OT_generate_from_image if _uses_image(context) else MESHFLOW_OT_generate
        row.operator(operator.bl_idname, text="Generate Mesh", icon="MESH_ICOSPHERE")
    if obstacle:
        paragraph(layout, context, obstacle, "INFO")


def _draw_figures(layout: bpy.types.UILayout) -> None:
    split = layout.box().split(factor=0.4)
    names, values = split.column(align=True), split.column(align=True)
    names.alignment, split.scale_y = "RIGHT", 0.85
    for name, text in status.figures.items():
        names.label(text=name)
        values.label(text=text, translate=False)
