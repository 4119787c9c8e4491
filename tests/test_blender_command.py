"""`blender --command meshflow`, called as Blender calls it."""

import json

import bpy
import numpy as np
import pytest
from PIL import Image
from scenes import empty_scene, in_world  # noqa: F401
from test_download import hub  # noqa: F401

from meshflow_addon.meshflow_blender.command import main

from shapes import box


def test_a_batch_saves_a_blend_and_a_render_and_carries_on_past_a_bad_file(tmp_path):
    inputs, outputs = tmp_path / "in", tmp_path / "out"
    inputs.mkdir()
    red = box()
    red.visual.vertex_colors = 255, 0, 0, 255
    red.export(inputs / "héros #1.ply")
    box().export(inputs / "y-up.obj")
    (inputs / "bad.ply").write_text("no")
    options = "--vertices", "8", "--quads", "--blend", "--unwrap", "--render", "--render-size", "48"
    arguments = ["generate", str(inputs), "-o", str(outputs), "--format", "ply", *options]
    assert main(arguments) == 1
    assert "bad.ply" in json.dumps(json.loads((outputs / "meshflow-report.json").read_text()))
    assert len(bpy.data.meshes) == 1  # Earlier results have been freed.

    pixels = np.asarray(Image.open(outputs / "héros #1.png"))
    assert pixels.shape == (48, 48, 4)
    assert pixels[24, 24, 0] > 3 * int(pixels[24, 24, 1]) + 100
    assert not pixels[[0, -1], :, 3].any()
    assert not pixels[:, [0, -1], 3].any()
    bpy.ops.wm.open_mainfile(filepath=str(outputs / "y-up.blend"))
    result = bpy.data.objects["y-up"]
    assert np.allclose(in_world(result).extents, box().extents[[0, 2, 1]], atol=0.01)
    assert (len(result.data.polygons), len(result.data.uv_layers)) == (6, 1)

    (inputs / "bad.ply").unlink()
    written = (outputs / "y-up.blend").stat().st_mtime_ns
    assert main(arguments) == 0
    assert (outputs / "y-up.blend").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 2, "required"),
        ("generate a.ply -o b.ply --render-size 0", 1, "--render-size must be"),
        ("generate a.ply -o b.ply --unwrap", 1, "needs --blend"),
        ("download dinov2", 1, "Allow Online Access is off"),
    ],
)
def test_mistakes_get_one_line_and_a_status(capsys, hub, arguments, status, words):  # noqa: F811
    assert main(arguments.split()) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert not hub.requests
