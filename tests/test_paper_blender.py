"""Choosing a published model in the panel, in the real bpy module."""

import math

import bpy
import pytest
from bundles import TINY_A, with_triangles
from scenes import drawn

import meshflow_addon
from meshflow_addon.meshflow_blender import runtime
from meshflow_addon.meshflow_blender.frame import object_frame


@pytest.fixture(autouse=True)
def cube(tmp_path, monkeypatch):
    for variable in ("MESHFLOW_MODELS", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    meshflow_addon.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_cube_add()
    yield
    choose("BUNDLED")
    meshflow_addon.unregister()


def choose(model, folder=""):
    bpy.context.window_manager.meshflow_model = model
    bpy.context.window_manager.meshflow_model_folder = str(folder)


def test_the_panel_says_which_models_are_non_commercial():
    assert drawn()[1] == "Cube"
    assert "Reference Image" not in drawn()[0]
    choose("MESHFLOW_VERTEX_CONTROL")
    assert "non-commercial" in drawn()[1]
    assert "meshflow download meshflow-vertex-control" in drawn()[1]
    choose("FOLDER")
    assert drawn()[1] == "Cube Choose the model's folder."
    choose("FOLDER", TINY_A)
    assert "non-commercial" in drawn()[1]
    assert {"Model Folder", "Reference Image", "Recovery"} < set(drawn()[0])


def test_the_chosen_model_and_recovery_are_used(tmp_path):
    choose("FOLDER", with_triangles(TINY_A, tmp_path / "a"))
    assert bpy.ops.meshflow.generate(recovery="PAPER") == {"FINISHED"}
    assert 8 < len(bpy.context.active_object.data.vertices) <= 48
    assert not bpy.context.active_object.data.validate()
    assert [setup.folder for setup in runtime._loaded] == [tmp_path / "a"]


def test_missing_models_and_images_are_explained(tmp_path):
    image = bpy.data.images.new("Reference", 16, 16)
    image.save(filepath=str(tmp_path / "reference.png"))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    with pytest.raises(RuntimeError, match="meshflow download meshflow"):
        bpy.ops.meshflow.generate(model="MESHFLOW")
    choose("FOLDER", TINY_A)
    with pytest.raises(RuntimeError, match="meshflow download dinov3"):
        bpy.ops.meshflow.generate(reference_image="//reference.png")


def test_an_object_that_was_stood_up_by_its_importer_is_y_up():
    item = bpy.context.active_object
    assert object_frame(item).up == "z"
    item.rotation_euler = math.pi / 2, 0, 1
    bpy.context.view_layer.update()
    assert object_frame(item).up == "y"
