"""Renders models with Cycles, as test pictures for image_score.py.

    python benchmarks/image_set.py MODELS SET [--count N]

For each, SET gets alpha/NAME.png, scene/NAME.jpg with a floor and clutter, and truth/NAME.ply. The
truth has the camera's axes, and the picture is 1 wide at the depth of the model's centre.
"""

import argparse
import math
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler, Vector

from meshflow_addon.engine.files.write import write_mesh
from meshflow_addon.engine.geometry import length, vertex_parts
from meshflow_addon.engine.training.library import read_library
from meshflow_addon.engine.triangles import Triangles

SIDE, SAMPLES, SENSOR = 384, 6, 36
LENSES = (50, 70, 100)  # In millimetres
TEXTURES = ("Voronoi", "Wave", "Magic", "Brick")  # None of which training has


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="a corpus archive, or a folder of meshes")
    parser.add_argument("set", type=Path)
    parser.add_argument("--count", type=int, default=40)
    options = parser.parse_args()
    models = read_library(options.models, print)
    for number in np.unique(np.linspace(0, len(models) - 1, options.count).astype(int)):
        render(
            models[number], options.set.absolute(), f"{number:03}", np.random.default_rng(number)
        )


def render(model: Triangles, folder: Path, name: str, rng: np.random.Generator) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    _add_model(model, rng)
    view = Euler((math.radians(90 - rng.uniform(5, 40)), 0, rng.uniform(0, 2 * math.pi)))
    right, up, towards = view.to_matrix().col
    width = 2 * length(model.vertices).max() * rng.uniform(1.05, 1.3)
    scene.camera = _add(bpy.data.cameras.new("Camera"))
    scene.camera.data.lens = lens = float(rng.choice(LENSES))
    scene.camera.rotation_euler, scene.camera.location = view, towards * width * lens / SENSOR
    truth = model.vertices @ np.array([right, -towards, up]).T / width
    write_mesh(folder / "truth" / f"{name}.ply", truth, model.faces)

    _add_light(towards + right * rng.uniform(-1.5, 1.5) + Vector((0, 0, rng.uniform(0.5, 2))), rng)
    scene.render.engine, scene.cycles.samples, scene.cycles.max_bounces = "CYCLES", SAMPLES, 2
    scene.cycles.use_denoising = False
    scene.render.resolution_x = scene.render.resolution_y = SIDE
    _shoot(folder / "alpha" / f"{name}.png", is_cut_out=True)
    _add_surroundings(model.vertices[:, 2].min(), -towards, right, rng)
    _shoot(folder / "scene" / f"{name}.jpg", is_cut_out=False)


def _add(data: bpy.types.ID) -> bpy.types.Object:
    item = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(item)
    return item


def _add_model(model: Triangles, rng: np.random.Generator) -> None:
    mesh = bpy.data.meshes.new("Model")
    mesh.from_pydata(model.vertices.tolist(), [], model.faces.tolist())
    for _ in range(3):
        mesh.materials.append(_material(rng, contrast=0.6))
    parts = vertex_parts(model.faces, len(model.vertices))[model.faces[:, 0]]
    mesh.polygons.foreach_set("material_index", (parts % 3).tolist())
    mesh.shade_smooth()
    mesh.set_sharp_from_angle(angle=math.radians(rng.choice([1, 40])))
    _add(mesh)


def _material(rng: np.random.Generator, contrast: float) -> bpy.types.Material:
    material = bpy.data.materials.new("Material")
    if material.node_tree is None:  # Before Blender 5.
        material.use_nodes = True
    nodes, link = material.node_tree.nodes, material.node_tree.links.new
    shader, mix = nodes["Principled BSDF"], nodes.new("ShaderNodeMixRGB")
    shader.inputs["Roughness"].default_value = rng.uniform(0.25, 0.9)
    shader.inputs["Metallic"].default_value = 0.8 * (rng.random() < 0.15)
    texture = nodes.new(f"ShaderNodeTex{rng.choice(TEXTURES)}")
    texture.inputs["Scale"].default_value = rng.uniform(1, 5)
    link(nodes.new("ShaderNodeNewGeometry").outputs["Position"], texture.inputs["Vector"])
    mix.blend_type = "MULTIPLY"
    mix.inputs[0].default_value = contrast * rng.random()
    mix.inputs[1].default_value = *rng.uniform(0.15, 0.95, 3) ** 2, 1
    link(texture.outputs["Color"], mix.inputs[2])
    link(mix.outputs[0], shader.inputs["Base Color"])
    return material


def _add_light(direction: Vector, rng: np.random.Generator) -> None:
    lamp = _add(bpy.data.lights.new("Lamp", "AREA"))
    lamp.location, lamp.rotation_euler = (
        6 * direction.normalized(),
        direction.to_track_quat("Z").to_euler(),
    )
    lamp.data.energy, lamp.data.size = rng.uniform(250, 600), rng.uniform(0.5, 4)
    bpy.context.scene.world = bpy.data.worlds.new("World")
    bpy.context.scene.world.color = rng.uniform(0.25, 0.7) * rng.uniform(0.85, 1, 3)


def _add_surroundings(floor: float, away: Vector, right: Vector, rng: np.random.Generator) -> None:
    """A floor, and for half of the models some blocks in the distance."""
    bpy.ops.mesh.primitive_plane_add(size=30, location=(0, 0, floor))
    bpy.context.object.data.materials.append(_material(rng, contrast=0.35))
    for _ in range(rng.choice([0, 3])):
        x, y, _ = away * rng.uniform(4, 7) + right * rng.uniform(-4, 4)
        bpy.ops.mesh.primitive_cube_add(size=rng.uniform(1, 2), location=(x, y, floor))
        bpy.context.object.data.materials.append(_material(rng, contrast=0.35))


def _shoot(path: Path, is_cut_out: bool) -> None:
    settings = bpy.context.scene.render
    settings.film_transparent, settings.filepath = is_cut_out, str(path)
    settings.image_settings.file_format = "PNG" if is_cut_out else "JPEG"
    settings.image_settings.color_mode = "RGBA" if is_cut_out else "RGB"
    bpy.ops.render.render(write_still=True)


if __name__ == "__main__":
    main()
