"""A batch's .blend file and render of one result."""

import math
from collections.abc import Mapping
from pathlib import Path

import bpy
import numpy as np
from mathutils import Vector

from ..engine.batch.extras import Made
from .mesh_data import new_mesh_data
from .result import unwrap

VIEW, LIGHT = Vector((0.5, -1, 0.45)).normalized(), Vector((-0.4, -0.7, 1))  # From the object
SAMPLES = 32


def write_showcase(made: Made, paths: Mapping[str, Path], render_size: int, with_uvs: bool) -> None:
    bpy.ops.wm.read_homefile(use_empty=True)  # Frees the previous input's data.
    scene = bpy.context.scene
    results = []
    for name, mesh in zip(made.names, made.meshes, strict=True):
        result = _add(name, new_mesh_data(name, mesh, np.ones(3), False, True))
        result.rotation_euler.x = math.pi / 2 if made.up == "y" else 0
        if with_uvs:
            unwrap(bpy.context, result)
        results.append(result)
    for coarser in results[1:]:
        coarser.hide_render = True
        coarser.hide_set(True)
    _stage(scene, results[0])
    scene.render.resolution_x = scene.render.resolution_y = render_size
    if ".blend" in paths:
        bpy.ops.wm.save_as_mainfile(filepath=str(paths[".blend"]), copy=True, compress=True)
    if ".png" in paths:
        bpy.ops.render.render()
        # Not the scene's own output path, in which Blender would replace # and {} in a name.
        bpy.data.images["Render Result"].save_render(str(paths[".png"]))


def _add(name: str, data: bpy.types.ID) -> bpy.types.Object:
    item = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(item)
    return item


def _stage(scene: bpy.types.Scene, subject: bpy.types.Object) -> None:
    """Cycles on the processor, which needs no display and leaves the GPU to the model."""
    bpy.context.view_layer.update()
    low, high = (subject.matrix_world @ Vector(subject.bound_box[corner]) for corner in (0, 6))
    size = (high - low).length
    scene.camera = camera = _add("Camera", bpy.data.cameras.new("Camera"))
    camera.location = (low + high) / 2 + 1.5 * size * VIEW
    camera.rotation_euler = VIEW.to_track_quat("Z", "Y").to_euler()
    camera.data.clip_start, camera.data.clip_end = size / 10, size * 10

    sun = _add("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.rotation_euler = LIGHT.to_track_quat("Z", "Y").to_euler()
    sun.data.energy, sun.data.angle = 2, 0.3
    scene.world = world = bpy.data.worlds.new("World")
    world.color = 0.35, 0.35, 0.35
    if world.node_tree is not None:
        background = next(node for node in world.node_tree.nodes if node.type == "BACKGROUND")
        background.inputs["Color"].default_value = *world.color, 1

    scene.render.engine, scene.render.resolution_percentage = "CYCLES", 100
    scene.cycles.device, scene.cycles.samples, scene.cycles.use_denoising = "CPU", SAMPLES, False
    scene.render.image_settings.file_format = "PNG"
    scene.render.film_transparent, scene.view_settings.view_transform = True, "Standard"
