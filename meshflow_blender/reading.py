"""Copies any source out of Blender: its frame, and a function that builds it for the engine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..engine import MeshFlowError
from .frame import Frame, cursor_frame, empty_frame, object_frame
from .images import read_image
from .selection import Source, is_picture
from .source import read_source


def read(
    context: bpy.types.Context, source: Source, with_colours: bool
) -> tuple[Frame, Callable[[], Any]]:
    if isinstance(source, bpy.types.Image):
        return cursor_frame(context.scene), _read_picture(source)
    with _evaluating(context, source) as depsgraph:
        if is_picture(source):
            build = _read_picture(source.data)
            return empty_frame(source.evaluated_get(depsgraph)), build
        frame = object_frame(source.evaluated_get(depsgraph))
        return frame, read_source(source, frame, depsgraph, with_colours)


def _read_picture(image: bpy.types.Image) -> Callable[[], Any]:
    pixels = read_image(image)

    def build() -> Any:
        from ..engine.files.picture import as_picture  # Needs Pillow, which Blender may lack.

        return as_picture(pixels())

    return build


@contextmanager
def _evaluating(
    context: bpy.types.Context, source: bpy.types.Object
) -> Iterator[bpy.types.Depsgraph]:
    """A graph that has the source in it, even if the artist has put that out of sight."""
    if source.visible_get(view_layer=context.view_layer):
        yield context.evaluated_depsgraph_get()
        return
    if source.hide_viewport:
        raise MeshFlowError("It is disabled in viewports. Enable it in the Outliner.")
    scene = bpy.data.scenes.new("MeshFlow")
    try:
        scene.frame_current = context.scene.frame_current
        scene.collection.objects.link(source)
        scene.view_layers[0].update()
        yield scene.view_layers[0].depsgraph
    finally:
        bpy.data.scenes.remove(scene)
