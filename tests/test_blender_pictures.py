"""Images and image empties as sources, with a small stand-in for the picture networks."""

from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from PIL import Image
from scenes import colours_of, drawn, empty_scene, generate, in_world  # noqa: F401
from test_download import hub  # noqa: F401
from test_image_model import folder as slab_head  # noqa: F401

from meshflow_addon.engine.generate.image.model import ImageModel
from meshflow_addon.meshflow_blender import download
from meshflow_addon.meshflow_blender.images import read_image

DINO = str(Path(__file__).parent / "data" / "dino" / "v2")


@pytest.fixture(autouse=True)
def no_downloads(tmp_path, monkeypatch):
    for variable in ("MESHFLOW_MODELS", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))


@pytest.fixture
def stand_in(slab_head, monkeypatch):  # noqa: F811
    load = ImageModel.load
    monkeypatch.setattr(ImageModel, "load", lambda _, *rest: load(slab_head, *rest))
    bpy.context.window_manager.meshflow_dino_folder = DINO
    yield
    bpy.context.window_manager.meshflow_dino_folder = ""


def block_image():
    """160 by 80, with a red block from 1/2 to 7/8 of the way across, and the same of the way up."""
    pixels = np.zeros((80, 160, 4), np.float32)
    pixels[40:70, 80:140] = 1, 0, 0, 1
    image = bpy.data.images.new("héros/01.png", 160, 80, alpha=True)
    image.pixels = pixels.ravel()
    return image


def add_empty(image):
    bpy.ops.object.empty_add(type="IMAGE")
    bpy.context.object.data = image
    return bpy.context.object


@pytest.mark.usefixtures("stand_in")
@pytest.mark.parametrize(
    ("scale", "aspect", "size"), [((1, 1, 1), (1, 1), (4, 2)), ((-2, 3, 0.1), (1, 4), (2, 4))]
)
def test_the_result_lines_up_with_its_image_empty(scale, aspect, size):
    empty = add_empty(block_image())
    empty.location, empty.rotation_euler, empty.scale = (5, -1, 2), (1.2, 0.3, 2), scale
    empty.empty_display_size, empty.empty_image_offset = 4, (-0.2, 0.3)
    empty.data.display_aspect = aspect
    result = generate(vertices=60)
    mesh = in_world(result)
    assert mesh.is_volume
    assert np.allclose(colours_of(result), [1, 0, 0], atol=0.05)
    bounds = mesh.apply_transform(np.linalg.inv(empty.matrix_world)).bounds[:, :2]
    assert np.allclose(bounds, np.add([[1 / 2], [7 / 8]], [-0.2, 0.3]) * size, atol=0.06)


@pytest.mark.usefixtures("stand_in")
def test_a_picked_image_stands_at_the_cursor_and_is_remembered(tmp_path):
    scene, image = bpy.context.scene, block_image()
    image.pack()
    scene.cursor.location, scene.meshflow_source_kind = (0, 0, 2), "IMAGE"
    assert "Choose or open an image" in drawn()[1]
    scene.meshflow_image = image
    assert drawn()[2][0] == "generate_from_image"
    bpy.ops.meshflow.generate_from_image(vertices=60)
    scene.meshflow_image = None
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.context.window_manager.meshflow_dino_folder = DINO  # Only preferences outlive a file.
    bpy.ops.meshflow.regenerate()
    bounds = in_world(bpy.data.objects["héros/01.png MeshFlow"]).bounds[:, ::2]
    assert np.allclose(bounds, [[0, 2], [3 / 8, 2 + 3 / 16]], atol=0.015)


@pytest.mark.parametrize("kind", ["file", "packed", "float", "grey 16-bit"])
def test_pixels_come_out_as_the_file_has_them(tmp_path, kind):
    pixels = np.random.default_rng(0).integers(20, 256, (70, 9, 4), np.uint8)
    if kind == "grey 16-bit":
        pixels[..., 1:3], pixels[..., 3] = pixels[..., :1], 255
    stored = pixels[..., 0].astype(np.uint16) * 257 if kind == "grey 16-bit" else pixels
    Image.fromarray(stored).save(path := tmp_path / "a.png")
    image = bpy.data.images.load(str(path))
    if kind == "packed":
        image.pack()
        path.unlink()
    elif kind == "float":
        values = pixels[::-1] / 255
        values[..., :3] = ((values[..., :3] + 0.055) / 1.055) ** 2.4 * values[..., 3:]
        values[-1, 0, :3], pixels[0, 0, :3] = (9, -1, np.nan), (255, 0, 0)
        image = bpy.data.images.new("Float", 9, 70, alpha=True, float_buffer=True)
        image.pixels = values.ravel()
    assert np.abs(read_image(image)().astype(int) - pixels).max() <= 1


@pytest.mark.usefixtures("stand_in")
def test_blank_and_missing_pictures_are_explained():
    image = bpy.data.images.new("Blank", 64, 64)
    with pytest.raises(RuntimeError, match=r"Blank: .*blank"):
        bpy.ops.meshflow.generate_from_image(image="Blank")
    image.source, image.filepath = "FILE", "//lost.png"
    with pytest.raises(RuntimeError, match=r"Blank: .*may be missing"):
        bpy.ops.meshflow.generate_from_image(image="Blank")
    with pytest.raises(RuntimeError, match="No image is named 'Other'"):
        bpy.ops.meshflow.generate_from_image(image="Other")


def test_an_image_empty_selected_with_geometry_is_only_a_reference():
    empty = add_empty(block_image())
    bpy.ops.mesh.primitive_cube_add()
    empty.select_set(True)
    assert generate(vertices=8).name == "Cube MeshFlow"


def test_dino_is_downloaded_only_on_request_and_when_allowed(hub, monkeypatch):  # noqa: F811
    add_empty(block_image())
    assert "Apache-2.0" in drawn()[1]
    assert "Allow Online Access is off" in drawn()[1]
    with pytest.raises(RuntimeError, match="Pictures need DINOv2"):
        bpy.ops.meshflow.generate()
    with pytest.raises(RuntimeError, match="DINOv2 Folder in the preferences must hold"):
        bpy.ops.meshflow.generate(dino_folder=str(Path(__file__).parent))
    with pytest.raises(RuntimeError, match="Allow Online Access is off"):
        bpy.ops.meshflow.download_dino()
    assert not hub.requests

    monkeypatch.setattr(download, "bpy", SimpleNamespace(app=SimpleNamespace(online_access=True)))
    assert drawn()[2][0] == "download_dino"
    assert bpy.ops.meshflow.download_dino() == {"FINISHED"}
    assert drawn()[2][0] == "generate"
