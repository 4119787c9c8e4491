"""Makes a generated mesh into Blender's mesh data."""

import math
from typing import TYPE_CHECKING

import bpy

if TYPE_CHECKING:
    from ..engine import Mesh
    from ..engine.geometry import Floats

CREASE_ANGLE = math.radians(30)
COLOUR_ATTRIBUTE, MATERIAL = "Color", "MeshFlow Colours"


def new_mesh_data(
    name: str, mesh: "Mesh", stretch: "Floats", custom_normals: bool, colours: bool
) -> bpy.types.Mesh:
    import numpy as np  # Here, so that enabling the add-on does not wait for it.

    from ..engine.paint import to_fractions, to_linear

    data = bpy.data.meshes.new(name)
    data.from_pydata(mesh.vertices.tolist(), [], mesh.polygons, shade_flat=False)
    data.set_sharp_from_angle(angle=CREASE_ANGLE)  # Before scaling, while the angles are true.
    positions = (mesh.vertices / stretch).astype(np.float32)
    data.attributes["position"].data.foreach_set("vector", positions.ravel())
    data.update()
    if colours and mesh.colours is not None:
        linear = np.ones((len(positions), 4), np.float32)
        linear[:, :3] = to_linear(to_fractions(mesh.colours))
        attributes = data.color_attributes
        attributes.new(COLOUR_ATTRIBUTE, "FLOAT_COLOR", "POINT").data.foreach_set(
            "color", linear.ravel()
        )
        attributes.active_color_name = attributes.default_color_name = COLOUR_ATTRIBUTE
        data.materials.append(bpy.data.materials.get((MATERIAL, None)) or _new_material())
    if custom_normals:
        normals = mesh.normals * stretch
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        data.normals_split_custom_set_from_vertices(normals.tolist())
    return data


def _new_material() -> bpy.types.Material:
    material = bpy.data.materials.new(MATERIAL)
    if material.node_tree is None:  # Before Blender 5
        material.use_nodes = True
    tree = material.node_tree
    shader = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")
    attribute = tree.nodes.new("ShaderNodeVertexColor")
    attribute.layer_name = COLOUR_ATTRIBUTE
    attribute.location = shader.location.x - 250, shader.location.y
    tree.links.new(attribute.outputs["Color"], shader.inputs["Base Color"])
    return material
