"""The operator, in the real bpy module."""

import bpy
import numpy as np
import pytest
import trimesh
from scenes import add, add_nodes, empty_scene, generate, in_world, select_only  # noqa: F401

from meshflow_addon.engine import read_shape
from meshflow_addon.meshflow_blender import status

from shapes import assert_solid_like, box, lump, sample

TRUTH = lump(0)


def mean_distance(points, mesh):
    triangles = np.tile(mesh.triangles, (len(points), 1, 1))
    repeated = np.repeat(points, len(mesh.faces), axis=0)
    gaps = trimesh.triangles.closest_point(triangles, repeated) - repeated
    return np.linalg.norm(gaps, axis=1).reshape(len(points), -1).min(axis=1).mean()


def test_loose_vertices_become_a_mesh_and_stay_untouched():
    points = sample(TRUTH)[0].astype(np.float32)
    source = add(points, name="héros/01.ply")
    result = generate(vertices=200, seed=0)
    assert_solid_like(in_world(result), TRUTH)
    assert len(result.data.vertices) <= 200
    assert result.name == "héros/01.ply MeshFlow"
    assert not result.data.has_custom_normals
    assert np.array_equal([vertex.co for vertex in source.data.vertices], points)
    assert not source.data.polygons
    assert source.visible_get()


@pytest.mark.parametrize("kind", ["vertices", "nodes", "point cloud"])
@pytest.mark.parametrize("side", [1, -1])
def test_the_normal_attribute_decides_which_way_a_sheet_faces(kind, side):
    points, normals = sample(TRUTH, 8000)
    top = points[:, 2] > 0.2
    source = add(points[top])
    attribute = source.data.attributes.new("normal", "FLOAT_VECTOR", "POINT")
    attribute.data.foreach_set("vector", side * normals[top].ravel())
    source.scale = 1, 1, -1.5
    if kind == "nodes":
        add_nodes(source, "GeometryNodeMeshToPoints")
    elif kind == "point cloud":
        if bpy.app.version < (4, 5):
            pytest.skip("this Blender cannot make point-cloud objects")
        bpy.ops.object.convert(target="POINTCLOUD")
        assert source.type == "POINTCLOUD"
    result = in_world(generate(vertices=150))
    assert side * np.average(result.face_normals[:, 2], weights=result.area_faces) < -0.4
    assert result.bounds[0, 2] == pytest.approx(-1.5 * TRUTH.bounds[1, 2], abs=0.05)


def test_points_scattered_by_geometry_nodes():
    source = add(TRUTH.vertices, TRUTH.faces)
    scatter, move = add_nodes(
        source, "GeometryNodeDistributePointsOnFaces", "GeometryNodeTransform"
    )
    scatter.inputs["Density"].default_value = 1500
    move.inputs["Translation"].default_value = 0, 0, 4
    assert_solid_like(in_world(generate(vertices=200)), TRUTH.copy().apply_translation([0, 0, 4]))


def test_modifiers_apply_and_other_objects_stay_out():
    add(TRUTH.vertices, TRUTH.faces, "Bystander").select_set(False)
    source = add(box().vertices, box().faces)
    source.modifiers.new("Array", "ARRAY").relative_offset_displace = 1.5, 0, 0
    truth = box() + box().apply_translation([3, 0, 0])
    assert_solid_like(in_world(generate(vertices=16)), truth)
    assert len(source.modifiers) == 1


def test_instances_are_read_where_they_stand():
    source = add([[0, 0, 0], [0, 3, 0]])
    (instancer,) = add_nodes(source, "GeometryNodeInstanceOnPoints")
    cube = instancer.id_data.nodes.new("GeometryNodeMeshCube")
    instancer.id_data.links.new(cube.outputs[0], instancer.inputs["Instance"])
    instancer.inputs["Scale"].default_value = -2, 1.2, 0.8
    assert_solid_like(in_world(generate(vertices=16)), box() + box().apply_translation([0, 3, 0]))


def test_text_is_read_as_its_surface():
    bpy.ops.object.text_add()
    source = bpy.context.active_object
    source.data.body, source.data.extrude = "L", 0.1
    result = generate(vertices=12)
    assert np.allclose(in_world(result).extents, source.dimensions, atol=0.01)


def test_the_result_lies_on_a_mirrored_sheared_child():
    parent = add([], name="Parent")
    parent.select_set(False)
    parent.location, parent.scale = (100, -20, 3), (1, 2, 1)
    source = add(TRUTH.vertices, TRUTH.faces)
    source.parent, source.rotation_euler, source.scale = parent, (0.3, 0.5, 0.9), (-2, 1, 1.5)
    assert_solid_like(in_world(generate(vertices=250)), in_world(source))


def test_an_opening_is_closed_only_on_request():
    points = sample(TRUTH, 8000)[0]
    source = add(points[points[:, 2] > -0.2])
    assert not in_world(generate(vertices=150)).is_watertight
    select_only(source)
    closed = in_world(generate(vertices=150, close_holes=True))
    assert closed.is_volume
    assert len(closed.vertices) <= 150


def test_faint_splats_are_left_out():
    solid, haze = sample(TRUTH, 8000)[0], sample(box(), 4000)[0] + [3, 0, 0]
    source = add(np.vstack([solid, haze]))
    logits = np.repeat([3.0, -5.0], [len(solid), len(haze)])
    source.data.attributes.new("opacity", "FLOAT", "POINT").data.foreach_set("value", logits)
    assert_solid_like(in_world(generate(vertices=200)), TRUTH)


def test_a_simple_shape_leaves_the_budget_unused():
    add(box().vertices, box().faces)
    result = in_world(generate(vertices=8000))
    assert len(result.vertices) == 8
    assert_solid_like(result, box())


@pytest.mark.parametrize(("system", "unit_scale"), [("NONE", 1), ("METRIC", 0.01), ("IMPERIAL", 1)])
def test_the_error_is_reported_at_true_size_in_the_scenes_units(system, unit_scale):
    units = bpy.context.scene.unit_settings
    units.system, units.scale_length = system, unit_scale
    source = add(TRUTH.vertices, TRUTH.faces)
    source.scale = 20, 30, -25
    result = in_world(generate(vertices=100))
    error = bpy.utils.units.to_value(system, "LENGTH", status.figures["Error"]) / unit_scale
    assert error == pytest.approx(mean_distance(sample(in_world(source), 500)[0], result), rel=0.2)
    assert status.figures["Error"][-1].isdigit() == (system == "NONE")
    assert status.figures["Coverage"] == "100.0%"


def test_several_objects_report_their_worst_fit():
    rough = add(TRUTH.vertices, TRUTH.faces)
    generate(vertices=8)
    alone = status.figures["Error"], status.figures["Coverage"]
    assert 0 < float(alone[1].rstrip("%")) < 90
    select_only(rough, add(box().vertices, box().faces))
    generate(vertices=8)
    assert (status.figures["Worst Error"], status.figures["Worst Coverage"]) == alone


def test_creases_are_sharp_and_flat_diagonals_are_not():
    add(box().vertices, box().faces)
    data = generate(vertices=8).data
    assert (len(data.edges), sum(edge.use_edge_sharp for edge in data.edges)) == (18, 12)


def test_custom_normals_are_the_decoded_ones():
    add(box((1, 1, 1)).vertices, box().faces)
    data = generate(vertices=8, custom_normals=True).data
    assert data.has_custom_normals
    for loop, normal in zip(data.loops, data.corner_normals, strict=True):
        assert normal.vector.dot(data.vertices[loop.vertex_index].co.normalized()) > 0.9


def test_each_selected_object_gets_a_result_in_its_collection():
    props = bpy.data.collections.new("Props")
    bpy.context.scene.collection.children.link(props)
    first, second = (add(box().vertices, box().faces, name) for name in "AB")
    props.objects.link(first)
    bpy.context.scene.collection.objects.unlink(first)
    first.select_set(True)
    bpy.context.view_layer.objects.active = first
    result = generate(vertices=8)
    assert (result.name, result.users_collection) == ("A MeshFlow", (props,))
    assert bpy.data.objects["B MeshFlow"].users_collection == second.users_collection


def test_one_undo_removes_the_result():
    add(box().vertices, box().faces)
    bpy.ops.ed.undo_push(message="Before")
    bpy.ops.meshflow.generate("EXEC_DEFAULT", True, vertices=8)
    assert len(bpy.data.objects) == 2
    bpy.ops.ed.undo()
    assert [item.name for item in bpy.data.objects] == ["Scan"]
    assert len(bpy.data.meshes) == 1


def test_settings_are_saved_and_fill_in_missing_arguments(tmp_path):
    add(TRUTH.vertices, TRUTH.faces[TRUTH.triangles_center[:, 2] > -0.2])
    scene = bpy.context.scene
    scene.meshflow_close_holes = True
    scene.meshflow_vertices, scene.meshflow_seed, scene.meshflow_custom_normals = 120, 4, True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert bpy.context.scene.meshflow_seed == 4
    result = generate()
    assert 90 < len(result.data.vertices) <= 120
    assert result.data.has_custom_normals
    assert in_world(result).is_watertight


def test_a_changed_setting_beats_the_one_remembered_from_the_last_click():
    source = add(TRUTH.vertices, TRUTH.faces)
    for budget in (200, 120):
        select_only(source)
        bpy.context.scene.meshflow_vertices = budget
        bpy.ops.meshflow.generate("INVOKE_DEFAULT", True)
        assert 0.7 * budget < len(bpy.context.active_object.data.vertices) <= budget


@pytest.mark.parametrize(
    ("vertices", "scale", "cause"),
    [([], 1, "no points"), (np.eye(3), 1, "Too few points"), (TRUTH.vertices, 0, "scale is zero")],
)
def test_a_bad_source_is_named_and_nothing_changes(vertices, scale, cause):
    add(box().vertices, box().faces, "Good")
    bad = add(vertices, name="Bad")
    bad.scale.z = scale
    with pytest.raises(RuntimeError, match=f"Bad: .*{cause}"):
        bpy.ops.meshflow.generate(vertices=8)
    assert len(bpy.data.objects) == len(bpy.context.selected_objects) == 2
    assert bpy.context.active_object == bad


def test_the_operator_says_why_it_cannot_run():
    bpy.ops.object.camera_add()
    with pytest.raises(RuntimeError, match="Select a point cloud or a mesh"):
        bpy.ops.meshflow.generate()


def test_starting_from_edit_mode_uses_the_edits():
    add(box().vertices, box().faces)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, 0, 2))
    assert_solid_like(in_world(generate(vertices=8)), box().apply_translation([0, 0, 2]))


@pytest.mark.parametrize("suffix", ["ply", "obj", "stl", "glb"])
def test_blenders_own_exports_are_read(tmp_path, suffix):
    bpy.ops.mesh.primitive_cylinder_add(location=(1, 2, 3))
    source = bpy.context.active_object
    source.scale = -1, 2, 3
    material = bpy.data.materials.new("Textured")
    material.use_nodes = True
    source.data.materials.append(material)
    image = material.node_tree.nodes.new("ShaderNodeTexImage")
    image.image = bpy.data.images.new("Image", 4, 4)
    shader = material.node_tree.nodes["Principled BSDF"]
    material.node_tree.links.new(image.outputs[0], shader.inputs["Base Color"])
    export = (
        bpy.ops.export_scene.gltf if suffix == "glb" else getattr(bpy.ops.wm, f"{suffix}_export")
    )
    export(filepath=str(tmp_path / f"a.{suffix}"))

    shape = read_shape(tmp_path / f"a.{suffix}")
    mesh = trimesh.Trimesh(shape.points, shape.faces)
    assert mesh.is_watertight
    assert abs(mesh.volume) == pytest.approx(12 * np.pi, rel=0.01)
    assert np.linalg.norm(mesh.centroid) == pytest.approx(14**0.5)
