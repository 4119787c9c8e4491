"""What stock Blender offers: geometry nodes to skin a cloud, and the Decimate modifier."""

from collections.abc import Iterator
from typing import Any

import bpy

from meshflow_addon.engine import Shape
from meshflow_addon.engine.triangles import Triangles

from .classical import Scan
from .scene import add_shape, apply_modifier, take_out

# The radius in gaps between points, the voxel in radii, and how far the skin is pulled back.
SKINS = (1.2, 0.6, 1.0), (1.5, 0.4, 0.95), (2.0, 0.4, 1.0), (3.0, 0.25, 1.0)


def candidates(scan: Scan, budget: int) -> Iterator[Triangles]:
    for radius, voxel, pull in SKINS:
        item, nodes = add_shape(Shape(scan.points)), _skin(radius * scan.gap, voxel, pull)
        apply_modifier(item, "NODES", node_group=nodes)
        bpy.data.node_groups.remove(nodes)
        yield _decimated(item, budget)


def decimate(shape: Shape, budget: int) -> Triangles:
    return _decimated(add_shape(shape), budget)


def _decimated(item: bpy.types.Object, budget: int) -> Triangles:
    for _ in range(8):  # Its ratio counts faces, so it may leave too many vertices.
        if (count := len(item.data.vertices)) > budget:
            apply_modifier(item, "DECIMATE", ratio=budget / count, use_collapse_triangulate=True)
    return take_out(item)


def _skin(radius: float, voxel: float, pull: float) -> bpy.types.NodeTree:
    tree = bpy.data.node_groups.new("Skin", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    def add(kind: str, *inputs: Any, named: dict[str, Any] | None = None, **settings: str) -> Any:
        node = tree.nodes.new(kind if "Node" in kind else f"GeometryNode{kind}")
        for name, setting in settings.items():
            setattr(node, name, setting)
        for key, value in [*enumerate(inputs), *(named or {}).items()]:
            if isinstance(value, bpy.types.NodeSocket):
                tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs

    def scalar(operation: str, *inputs: Any) -> Any:
        return add("ShaderNodeMath", *inputs, operation=operation)[0]

    def vector(operation: str, *inputs: Any, **named: float) -> Any:
        return add("ShaderNodeVectorMath", *inputs, named=named, operation=operation)

    points, position = add("NodeGroupInput")[0], add("InputPosition")[0]
    normal, sizes = add("InputNormal")[0], {"Radius": radius, "Voxel Size": voxel * radius}
    if bpy.app.version >= (5, 0):
        volume = add("PointsToVolume", points, named={"Resolution Mode": "Size", **sizes})[0]
    else:
        volume = add("PointsToVolume", points, named=sizes, resolution_mode="VOXEL_SIZE")[0]
    skin = add("VolumeToMesh", volume, named={"Threshold": 0.1})[0]

    # An inner shell encloses a negative volume, and a speck a small one.
    height = vector("DOT_PRODUCT", position, normal)["Value"]
    cones = scalar("MULTIPLY", height, add("InputMeshFaceArea")[0])
    islands = {"Group ID": add("InputMeshIsland")[0]}
    enclosed = add("AccumulateField", cones, named=islands, domain="FACE")["Total"]
    unwanted = {"Selection": scalar("LESS_THAN", enclosed, 20 * radius**3)}
    skin = add("DeleteGeometry", skin, named=unwanted, domain="FACE")[0]

    blurred = add("BlurAttribute", position, 2, data_type="FLOAT_VECTOR")[0]
    skin = add("SetPosition", skin, named={"Position": blurred})[0]
    nearest = add("Proximity", points, target_element="POINTS")["Position"]
    inward = vector("PROJECT", vector("SUBTRACT", nearest, position)[0], normal)[0]
    offset = {"Offset": vector("SCALE", inward, Scale=pull)[0]}
    add("NodeGroupOutput", add("SetPosition", skin, named=offset)[0])
    return tree
