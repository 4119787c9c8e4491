import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.generate.image.config import HeadConfig, SculptorConfig
from meshflow_addon.engine.generate.image.folder import (
    BUNDLED_IMAGE,
    load_head,
    load_sculptor,
    save_networks,
)
from meshflow_addon.engine.generate.image.framing import Canvas
from meshflow_addon.engine.generate.image.layout import (
    FILL,
    LAYER_DEPTH,
    LAYERS,
    NEAREST,
    PADDING,
    RAYS,
    SIZE,
    SLICES,
)
from meshflow_addon.engine.generate.image.level_set import sample_level_set
from meshflow_addon.engine.generate.image.masks import firm
from meshflow_addon.engine.generate.image.model import ImageModel
from meshflow_addon.engine.generate.image.sculptor import Guess
from meshflow_addon.engine.generate.image.solid import solid_field
from meshflow_addon.engine.generate.image.volume import inside_of
from meshflow_addon.engine.generate.vision import load_dino
from meshflow_addon.engine.geometry import dot, length, unit
from meshflow_addon.engine.picture import Picture
from meshflow_addon.engine.training.image.head_task import new_head
from meshflow_addon.engine.training.image.sculptor_task import new_sculptor

CPU = torch.device("cpu")
DINO = Path(__file__).parent / "data" / "dino" / "v2"


@pytest.fixture
def folder(tmp_path):
    """Sees no object, and puts a slab behind any silhouette: 0.2 deep, or 0.375 by the head."""
    torch.manual_seed(0)
    head = new_head(HeadConfig(load_dino(DINO, CPU, torch.float32).width, 32, 2, 8))
    head.layers.bias.data = 8 - (torch.arange(LAYERS) - 34.0).abs()
    sculptor = new_sculptor(SculptorConfig(head.config.dino_width, 48, 2, 8))
    slab = 4.3 - (torch.arange(LAYERS) - 25.1).abs()
    sculptor.answers.bias.data = torch.cat([torch.eye(8)[1] / 2, torch.full([SLICES], 8), 4 * slab])
    save_networks(tmp_path, head, sculptor)
    return tmp_path


@pytest.fixture
def model(folder):
    return ImageModel.load(folder, DINO, CPU, torch.float32)


def cut_out(rows, columns):
    """A block in the upper right, red above and blue below."""
    pixels = np.zeros((rows, columns, 4), np.uint8)
    pixels[rows // 8 : rows // 2, columns // 2 : 7 * columns // 8] = 0, 0, 255, 255
    pixels[: rows // 4, :, :3] = 255, 0, 0
    return pixels


@pytest.mark.parametrize(("rows", "columns"), [(64, 64), (160, 400), (2400, 1200)])
def test_the_cloud_lines_up_with_the_picture(model, rows, columns):
    picture = Picture(cut_out(rows, columns))
    points, normals, colours = model.lift(picture, np.random.default_rng(0))
    width, height = np.array([columns, rows]) / max(rows, columns)
    assert len(points) >= 16_384
    assert points[:, ::2].min(0) == pytest.approx([0, 0], abs=0.004)
    assert points[:, ::2].max(0) == pytest.approx([3 / 8 * width, 3 / 8 * height], abs=0.004)
    assert (dot(normals, points - points.mean(0)) > 0).mean() > 0.99
    assert length(normals.mean(0)) < 0.03  # As on any closed surface
    assert colours[points[:, 2] > 0.3 * height].mean(0) == pytest.approx([1, 0, 0], abs=0.03)
    assert colours[points[:, 2] < 0.2 * height].mean(0) == pytest.approx([0, 0, 1], abs=0.03)
    assert np.array_equal(points, model.lift(picture, np.random.default_rng(0)).points)


def test_an_object_on_a_backdrop_is_found_and_framed(model):
    def mask_of_the_dark(head, inputs, outputs):
        return 200 * (0.25 - inputs[0].amax(1)), outputs[1]

    model.head.register_forward_hook(mask_of_the_dark)
    pixels = np.full((600, 1000, 4), 255, np.uint8)
    pixels[400:500, 100:160, :3] = pixels[50:55, 900:905, :3] = 0  # And a speck
    points = model.lift(Picture(pixels), np.random.default_rng(0)).points
    assert points[:, ::2].min(0) == pytest.approx([-0.4, -0.2], abs=0.002)
    assert points[:, ::2].max(0) == pytest.approx([-0.34, -0.1], abs=0.002)


def test_a_plain_backdrop_gives_back_what_the_head_missed_but_no_shadow(model):
    def mask_of_the_dark(head, inputs, outputs):
        return 200 * (0.25 - inputs[0].amax(1)), outputs[1]

    model.head.register_forward_hook(mask_of_the_dark)
    pixels = np.full((400, 400, 4), 255, np.uint8)
    for left, colour in ((100, 0), (160, (80, 220, 60)), (240, 130)):
        pixels[100:300, left : left + 80, :3] = colour
    points = model.lift(Picture(pixels), np.random.default_rng(0)).points
    assert (points[:, 0].min(), points[:, 0].max()) == pytest.approx((-0.25, 0.1), abs=0.005)


@pytest.mark.parametrize(
    ("pixels", "complaint"),
    [
        (np.zeros((64, 64, 4)), "transparent"),
        (np.full((64, 64, 4), 255), "one colour"),
        (np.full((1, 1, 4), 255), "one colour"),
        (np.random.default_rng(0).integers([0, 0, 0, 255], 256, (64, 90, 4)), "no clear object"),
    ],
)
def test_a_picture_of_nothing_is_refused(model, pixels, complaint):
    with pytest.raises(MeshFlowError, match=complaint):
        model.lift(Picture(pixels.astype(np.uint8)), np.random.default_rng(0))


def test_a_doubtful_gap_is_filled_and_a_sure_one_is_kept():
    chances = np.zeros((40, 40), np.float32)
    chances[5:35, 5:35], chances[10:15, 10:30], chances[20:25, 10:30] = 0.7, 0.3, 0.01
    expected = (chances > 0.1).astype(float)
    assert np.array_equal(firm(chances), expected)


def test_windows_frame_as_training_does():
    canvas = Canvas(cut_out(300, 500))
    cover = canvas.cut(canvas.first_window())[1]
    assert (cover > 0.5).any(0).sum() == pytest.approx(FILL * SIZE, abs=2)


def test_a_picture_that_is_not_square_is_padded_as_in_training(model):
    seen = []
    model.head.register_forward_pre_hook(lambda head, inputs: seen.append(inputs[0]))
    with pytest.raises(MeshFlowError):
        model.lift(Picture(cut_out(300, 500) | np.uint8([0, 0, 0, 255])), np.random.default_rng(0))
    assert (seen[0][:, :, :40] == PADDING).all()


def test_a_folder_with_a_head_alone_uses_its_volume(folder):
    def depth():
        model = ImageModel.load(folder, DINO, CPU, torch.float32)
        points = model.lift(Picture(cut_out(64, 64)), np.random.default_rng(0)).points
        return np.ptp(points[:, 1]) / np.ptp(points[:, 0])

    assert depth() == pytest.approx(0.2, abs=0.03)
    shutil.rmtree(folder / "sculptor")
    assert depth() == pytest.approx(16 * LAYER_DEPTH, abs=0.03)


def test_dinov3_is_refused(folder):
    model = ImageModel.load(folder, DINO.with_name("v3"), CPU, torch.float32)
    with pytest.raises(MeshFlowError, match="need DINOv2"):
        model.lift(Picture(cut_out(64, 64)), np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(4))
def test_a_ray_is_inside_between_its_ends_but_for_its_gap(seed):
    front, thickness = np.random.default_rng(seed).uniform([-0.4, 0.4], [0, 0.8])
    ends = torch.tensor([[front, front + thickness]], dtype=torch.float32)
    slices = torch.full((1, SLICES), 9.0)
    slices[:, SLICES // 4 : SLICES // 2] = -9
    along = (NEAREST + LAYER_DEPTH * (torch.arange(LAYERS) + 0.5) - front) / thickness
    expected = ((along > 0) & (along < 0.25)) | ((along > 0.5) & (along < 1))
    inside = inside_of(Guess(ends, ends, slices, 18 * expected[None] - 9.0))[0]
    assert torch.equal(inside > 0.5, expected)


def test_a_thin_part_of_uncertain_depth_is_kept():
    mask = np.zeros((SIZE, SIZE), np.float32)
    mask[20:230, 120:130] = 1
    ray = 0.2 * np.exp(-(((np.arange(LAYERS) - 30) / 8) ** 2), dtype=np.float32)
    solid = solid_field(mask, np.tile(ray, (RAYS, RAYS, 1)))[1:-1, 1:-1, 1:-1] > 0
    assert np.array_equal(solid.any(2), mask > 0.5)
    assert solid[100, 125, 30] and solid[100, 125].sum() < 12


@pytest.mark.parametrize("depth", [1.0, 2.5, 5.0])
def test_a_level_set_is_sampled_evenly_whatever_the_cells(depth):
    cell = np.array([1, 1, depth])
    grid = np.moveaxis(np.indices((100, 100, int(100 / depth))), 0, -1) * cell
    places, normals = sample_level_set(40 - length(grid - 48), cell, 8000, np.random.default_rng(0))
    assert np.abs(length(places - 48) - 40).max() < 0.25
    assert dot(normals, unit(places - 48)).min() > 0.99
    # On a sphere, even points are even along every axis.
    for along in (places - 48).T:
        assert np.histogram(along, 4, (-40, 40))[0] == pytest.approx(2000, rel=0.06)
    assert KDTree(places).query(places, 2)[0][:, 1].min() > 0


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"family": "anchored"}, "family"),
        ({"format_version": 2}, "format version"),
        ({"model": {"dino_width": 384}}, "DINO of width 384"),
        ({"model": {"dino_width": 32, "width": -1}}, "whole number"),
        ({"model": {"dino_width": 32}}, "tensor"),
        ({"model": [1]}, "config.json"),
    ],
)
def test_a_wrong_folder_is_refused(folder, change, complaint):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(MeshFlowError, match=complaint):
        ImageModel.load(folder, DINO, CPU, torch.float32)


def test_lifting_leaves_the_compiler_unloaded(folder):
    np.save(folder / "pixels.npy", cut_out(64, 64))
    script = """
import sys, pathlib, numpy, torch
from meshflow_addon.engine.generate.image.model import ImageModel, Picture
head, dino = map(pathlib.Path, sys.argv[1:])
model = ImageModel.load(head, dino, torch.device("cpu"), torch.float32)
model.lift(Picture(numpy.load(head / "pixels.npy")), numpy.random.default_rng(0))
assert not {"torch._dynamo", "triton"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, folder, DINO], check=True)


def test_the_bundled_model_is_whole_and_made_for_dinov2_small():
    for load in (load_head, load_sculptor):
        network = load(BUNDLED_IMAGE, SimpleNamespace(width=384))
        assert all(parameter.isfinite().all() for parameter in network.parameters())
