"""Renders a cloud beside its mesh. Uses Cycles, which needs no display or GPU."""

import math
from itertools import pairwise
from pathlib import Path

import bpy
from mathutils import Euler, Vector

VIEW = Euler((math.radians(72), 0, math.radians(28)))


def render_side_by_side(cloud: bpy.types.Object, mesh: bpy.types.Object, path: Path) -> None:
    """Moves and restyles both objects, so it is for scenes that will be thrown away."""
    size = max(mesh.dimensions)
    centre = mesh.matrix_world @ (sum(map(Vector, mesh.bound_box), Vector()) / 8)
    right, _, towards_eye = VIEW.to_matrix().col
    cloud.location -= 0.55 * size * right
    mesh.location += 0.55 * size * right
    _show_points(cloud, 0.0025 * size)
    _show_edges(mesh, 0.0028 * size)

    scene = bpy.context.scene
    scene.camera = _add(bpy.data.cameras.new("Camera"), VIEW)
    scene.camera.location = centre + 4 * size * towards_eye
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 2.25 * size
    _add(bpy.data.lights.new("Sun", "SUN"), Euler((0.7, -0.3, 0.2))).data.energy = 1.6
    scene.world = bpy.data.worlds.new("World")
    scene.world.color = (0.6, 0.6, 0.6)

    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 32, 1, False
    scene.view_settings.view_transform = "Standard"
    scene.render.resolution_x, scene.render.resolution_y = 1000, 400
    bpy.ops.render.render()
    bpy.data.images["Render Result"].save_render(str(path))


def _add(data: bpy.types.ID, rotation: Euler) -> bpy.types.Object:
    item = bpy.data.objects.new(data.name, data)
    item.rotation_euler = rotation
    bpy.context.scene.collection.objects.link(item)
    return item


def _material(red: float, green: float, blue: float) -> bpy.types.Material:
    material = bpy.data.materials.new("Colour")
    if material.node_tree is None:  # Before Blender 5.
        material.use_nodes = True
    shader = material.node_tree.nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value = red, green, blue, 1
    return material


def _show_points(cloud: bpy.types.Object, radius: float) -> None:
    tree = bpy.data.node_groups.new("Points", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = (
        "NodeGroupInput",
        "GeometryNodeMeshToPoints",
        "GeometryNodeSetMaterial",
        "NodeGroupOutput",
    )
    nodes = [tree.nodes.new(kind) for kind in kinds]
    for earlier, later in pairwise(nodes):
        tree.links.new(earlier.outputs[0], later.inputs[0])
    nodes[1].inputs["Radius"].default_value = radius
    nodes[2].inputs["Material"].default_value = _material(0.2, 0.42, 0.8)
    cloud.modifiers.new("Points", "NODES").node_group = tree


def _show_edges(mesh: bpy.types.Object, thickness: float) -> None:
    mesh.data.shade_flat()
    mesh.data.materials.append(_material(0.85, 0.58, 0.1))
    mesh.data.materials.append(_material(0.04, 0.03, 0.02))
    wires = mesh.modifiers.new("Edges", "WIREFRAME")
    wires.thickness, wires.material_offset = thickness, 1
    wires.use_replace = wires.use_even_offset = False
