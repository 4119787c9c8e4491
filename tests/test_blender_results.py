"""Quads, mirror, levels, colours and UVs, and the settings that results remember."""

import gc
import threading

import bpy
import numpy as np
import pytest
from scenes import add, colours_of, drawn, empty_scene, generate, in_world, select_only  # noqa: F401
from scipy.spatial import KDTree

from meshflow_addon.engine import Engine, MeshFlowError
from meshflow_addon.meshflow_blender import runtime, status, worker

from shapes import assert_solid_like, box, lump, sample

TRUTH = lump(0)
ORANGE, BLUE = (1, 0.5, 0, 1), (0, 0.25, 1, 1)  # sRGB


def add_box(name="scan.ply"):
    return add(box().vertices, box().faces, name)


def test_quads_and_a_uv_map():
    source = add_box()
    data = generate(vertices=8, quads=True, unwrap=True).data
    assert [len(face.vertices) for face in data.polygons] == [4] * 6
    assert status.figures["Faces"] == "6 (6 quads)"
    uvs = np.array([entry.vector for entry in data.uv_layers[0].uv]).reshape(6, 4, 2)
    assert 0 <= uvs.min() < uvs.max() <= 1
    assert 0.4 < np.ptp(uvs, axis=1).prod(axis=1).sum() <= 1
    assert (bpy.context.mode, len(source.data.uv_layers)) == ("OBJECT", 0)


def test_the_mirror_follows_the_objects_own_axes():
    source = add(TRUTH.vertices, TRUTH.faces)
    source.rotation_euler, source.scale = (0.3, 0.5, 0.9), (1, -2, 1)
    points = np.array([vertex.co for vertex in generate(vertices=100, mirror="Y").data.vertices])
    points -= (points.min(0) + points.max(0)) / 2
    assert KDTree(points).query(points * [1, -1, 1])[0].max() < 1e-5


def test_levels_of_detail_are_named_in_order_even_after_a_long_name():
    add(TRUTH.vertices, TRUTH.faces, "é" * 31)
    generate(vertices=100, levels="40,200 100")
    results = sorted(bpy.context.selected_objects, key=lambda item: item.name)
    assert [item.name[-13:] for item in results] == [f"MeshFlow_LOD{n}" for n in range(3)]
    for result, budget in zip(results, (200, 100, 40), strict=True):
        assert budget / 2 < len(result.data.vertices) <= budget == result.meshflow_vertices


@pytest.mark.parametrize("levels", ["many", "7", "9000", "-20", "1e2", "²", "9" * 5000, "20 " * 99])
def test_bad_levels_are_explained(levels):
    add_box()
    with pytest.raises(RuntimeError, match=r"More Budgets takes|levels of detail"):
        bpy.ops.meshflow.generate(levels=levels)
    assert status.messages[0][0] == "ERROR"


def paint_halves(source, how):
    """Orange above z = 0, and blue below."""
    data = source.data
    heights = np.array([vertex.co.z for vertex in data.vertices])
    by_corner = heights[[loop.vertex_index for loop in data.loops]]
    if how in ("POINT", "CORNER"):
        attribute = data.color_attributes.new("Col", "BYTE_COLOR", how)
        is_above = (heights if how == "POINT" else by_corner)[:, None] > 0
        attribute.data.foreach_set("color_srgb", np.where(is_above, ORANGE, BLUE).ravel())
    elif how == "splats":
        for channel in range(3):
            values = (np.where(heights > 0, ORANGE[channel], BLUE[channel]) - 0.5) / 0.2821
            data.attributes.new(f"f_dc_{channel}", "FLOAT", "POINT").data.foreach_set(
                "value", values
            )
    elif how == "texture":
        image = bpy.data.images.new("Texture", 1, 64)
        image.pixels = BLUE * 32 + ORANGE * 32
        uvs = np.column_stack([0 * by_corner, 0.5 + by_corner / 3])
        data.uv_layers.new().uv.foreach_set("vector", uvs.ravel())
        tree, colour = add_material(data)
        texture = tree.nodes.new("ShaderNodeTexImage")
        texture.image = image
        tree.links.new(texture.outputs[0], colour)
    else:
        for linear in ((0, 0.0509, 1, 1), (1, 0.214, 0, 1)):
            add_material(data)[1].default_value = linear
        data.polygons.foreach_set("material_index", [int(f.center.z > 0) for f in data.polygons])


def add_material(data):
    material = bpy.data.materials.new("Paint")
    material.use_nodes = True
    data.materials.append(material)
    return material.node_tree, material.node_tree.nodes["Principled BSDF"].inputs["Base Color"]


@pytest.mark.parametrize(
    ("kind", "how"),
    [("cloud", "POINT"), ("cloud", "splats")]
    + [("mesh", how) for how in ("POINT", "CORNER", "texture", "materials")],
)
def test_colours_are_carried_over_and_shown(kind, how):
    source = add(sample(TRUTH, 4000)[0]) if kind == "cloud" else add(TRUTH.vertices, TRUTH.faces)
    source.scale.x = -1
    paint_halves(source, how)
    result = generate(vertices=60)
    heights, colours = in_world(result).vertices[:, 2], colours_of(result)
    assert np.allclose(colours[heights > 0.35], ORANGE[:3], atol=0.04)
    assert np.allclose(colours[heights < -0.35], BLUE[:3], atol=0.04)
    (link,) = result.active_material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].links
    assert link.from_node.layer_name == result.data.color_attributes.default_color_name


def test_there_are_no_colours_unless_present_and_wanted():
    source = add_box()
    assert not generate(vertices=8).data.materials
    paint_halves(source, "POINT")
    select_only(source)
    assert not generate(vertices=8, colours=False).data.color_attributes


def test_regenerate_after_reopening_with_the_source_renamed_and_put_away(tmp_path):
    source = add(TRUTH.vertices, TRUTH.faces, "héros/01")
    source.modifiers.new("Array", "ARRAY").relative_offset_displace = 1.5, 0, 0
    source.location.z = 3
    result = generate(vertices=120, seed=7, quads=True)
    before, material = in_world(result), bpy.data.materials.new("Mine")
    result.data.materials.append(material)
    result.data.vertices[0].co.x += 1
    scans = bpy.data.collections.new("Scans")
    bpy.context.scene.collection.children.link(scans)
    scans.objects.link(source)
    bpy.context.scene.collection.objects.unlink(source)
    source.name, bpy.context.view_layer.layer_collection.children[0].exclude = "Renamed", True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))

    assert drawn()[2][:2] == ["regenerate", "variations"]
    assert bpy.ops.meshflow.regenerate() == {"FINISHED"}
    result = bpy.data.objects["héros/01 MeshFlow"]
    assert np.allclose(in_world(result).vertices, before.vertices)
    assert result.active_material.name == "Mine"
    assert [len(items) for items in (bpy.data.objects, bpy.data.meshes, bpy.data.scenes)] == [
        2,
        2,
        1,
    ]


def test_variations_take_unused_seeds_and_stand_in_a_row():
    add_box().location.y = 2
    result = generate(vertices=8, seed=4)
    result.meshflow_source.hide_set(True)
    for _ in range(2):
        select_only(result)
        bpy.ops.meshflow.variations(count=2)
    for step in range(1, 5):
        variation = bpy.data.objects[f"scan.ply MeshFlow seed {4 + step}"]
        assert_solid_like(in_world(variation), box().apply_translation([2.4 * step, 2, 0]))


def test_a_deleted_source_is_explained_and_leaves_the_file(tmp_path):
    source = add_box()
    result = generate(vertices=8)
    select_only(source)
    bpy.ops.object.delete()
    select_only(result)
    assert "source has been deleted" in drawn()[1]
    with pytest.raises(RuntimeError, match="source has been deleted"):
        bpy.ops.meshflow.regenerate()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert [item.name for item in bpy.data.objects] == ["scan.ply MeshFlow"]


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (MemoryError(), "not enough memory"),
        (MeshFlowError("Full."), "Full"),
        (KeyError(1), "fault"),
    ],
)
def test_a_failure_is_shown_and_a_retry_works(monkeypatch, error, words):
    def fail(*_, **__):
        raise error

    add_box()
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match=words):
        patch.setattr(Engine, "generate_levels", fail)
        bpy.ops.meshflow.generate(vertices=8)
    assert words in drawn()[1]
    generate(vertices=8)
    assert words not in drawn()[1]


def test_gpu_memory_is_released_on_request_and_before_a_render():
    scene, source = bpy.context.scene, add_box()
    runtime.release()
    generate(vertices=8)
    assert gc.isenabled()
    assert gc.get_freeze_count()  # A search through torch's objects would hold the window.
    bpy.ops.meshflow.release()
    assert not runtime.is_loaded()
    assert not gc.get_freeze_count()

    select_only(source)
    generate(vertices=8)
    bpy.ops.object.camera_add()
    scene.camera, scene.render.engine, scene.cycles.samples = bpy.context.object, "CYCLES", 1
    scene.render.resolution_percentage, scene.cycles.use_denoising = 1, False
    bpy.ops.render.render()
    (engine,) = runtime._loaded.values()  # On a CPU it stays.
    engine.device = "Some GPU (fp16)"
    bpy.ops.render.render()
    assert not runtime.is_loaded()


def test_a_release_waits_for_cancelled_work_to_end():
    events, may_go_on = [], threading.Event()

    def work(progress):
        may_go_on.wait(10)
        events.append("work")
        progress(0.5, "Half")
        events.append("more work")

    worker.start(work)
    worker.stop()
    worker.when_idle(lambda: events.append("release"))
    may_go_on.set()
    worker.join()
    assert events == ["work", "release"]
