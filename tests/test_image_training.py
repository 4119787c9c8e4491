import argparse
import json
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh
from test_image_model import folder  # noqa: F401

from meshflow_addon.engine.commands import train_image
from meshflow_addon.engine.generate.image.config import HeadConfig, SculptorConfig
from meshflow_addon.engine.generate.image.cutouts import CELL_STEP, used_cells
from meshflow_addon.engine.generate.image.layers import dino_tokens
from meshflow_addon.engine.generate.image.layout import LAYER_DEPTH, LAYERS, RAYS
from meshflow_addon.engine.generate.image.model import ImageModel
from meshflow_addon.engine.generate.vision import load_dino
from meshflow_addon.engine.geometry import edge_keys, half_edges
from meshflow_addon.engine.training.image import head_task, sculptor_task
from meshflow_addon.engine.training.image.camera import Camera
from meshflow_addon.engine.training.image.dice import Dice
from meshflow_addon.engine.training.image.head_task import new_head
from meshflow_addon.engine.training.image.lots import render_lots
from meshflow_addon.engine.training.image.scenes import render_scenes
from meshflow_addon.engine.training.image.sculptor_losses import measure
from meshflow_addon.engine.training.image.sculptor_task import new_sculptor
from meshflow_addon.engine.training.image.shelf import Faces, Shelf, capped
from meshflow_addon.engine.training.image.studio import Studio
from meshflow_addon.engine.training.image.truth import occupancy, trace
from meshflow_addon.engine.triangles import Triangles

CPU = torch.device("cpu")
DINO = Path(__file__).parent / "data" / "dino" / "v2"


@pytest.fixture(scope="module")
def dino():
    return load_dino(DINO, CPU, torch.float32)


@pytest.fixture(scope="module")
def shelf():
    meshes = [trimesh.creation.box([2, 1, 1]), trimesh.creation.torus(0.7, 0.3, 12, 8)]
    return Shelf([Triangles(m.vertices, m.faces) for m in meshes], np.ones(2), CPU)


@pytest.mark.parametrize("seed", range(6))
def test_caps_balance_every_edge_of_a_damaged_mesh(seed):
    rng, ball = np.random.default_rng(seed), trimesh.creation.icosphere(2)
    faces = ball.faces[rng.random(len(ball.faces)) > 0.1 * seed]
    faces = np.where(rng.random((len(faces), 1)) < 0.02 * seed, faces[:, ::-1], faces)
    _, closed = capped(ball.vertices, faces)
    start, end = half_edges(closed)
    assert np.array_equal(np.sort(edge_keys(start, end)), np.sort(edge_keys(end, start)))
    assert (len(closed) == len(faces)) == (seed == 0)


@pytest.mark.parametrize(
    ("crossings", "thickness"),
    [
        ({10.25: 1, 20.75: -1}, 10.5),
        ({10: 1, 15.5: 1, 20: -1, 30: -1}, 20),  # Overlapping parts
        ({10.4: 1, 10.401: -1}, 1),  # A sheet
        ({-9: 1, 4: -1, 60: 1, 99: -1}, 8),  # Out of range at both ends
    ],
)
def test_occupancy_has_the_thickness_of_the_union(crossings, thickness):
    depth = torch.tensor([*crossings], dtype=torch.float32)
    sign = torch.tensor([*crossings.values()], dtype=torch.float32)
    inside = occupancy(torch.ones(len(sign), dtype=torch.int64), depth, sign, 3, LAYERS)
    assert inside.sum(1).tolist() == pytest.approx([0, thickness, 0], abs=1e-3)


def test_rays_through_a_ball_match_its_closed_form():
    corners = torch.tensor(trimesh.creation.icosphere(4, 0.8).triangles, dtype=torch.float32)
    zeros = torch.zeros(len(corners), dtype=torch.int64)
    camera = Camera(torch.eye(3)[None], torch.zeros(1), torch.ones(1), torch.zeros(1, 3))
    rays = trace(Faces(zeros, corners, corners, zeros), camera, 1000, Dice(1, 0, CPU))
    x, down = ((v + 0.5) * 2 / RAYS - 1 for v in (rays.pixel % RAYS, rays.pixel // RAYS))
    half = (0.8**2 - x**2 - down**2).sqrt()
    assert rays.is_hit.all()
    assert rays.slices.min() > 0.99
    assert (rays.layers.sum(-1) * LAYER_DEPTH - half / 0.8).abs().mean() < 0.005
    assert (rays.ends[..., 0] - (1 / 3 - half / 1.6)).abs().mean() < 0.005
    assert (rays.normal - torch.stack([x, -half, -down], -1) / 0.8).abs().mean() < 0.03


def test_scenes_repeat(shelf):
    (pictures, masks), again = (render_scenes(shelf, Dice(4, 3, CPU)) for _ in range(2))
    assert torch.equal(pictures, again[0]) and torch.equal(masks, again[1])
    assert 0 <= pictures.min() < pictures.max() <= 1


def test_lots_agree_with_their_rays_and_keep_every_cell_of_the_object(shelf, dino):
    lots = render_lots(Studio(shelf, dino, CPU, torch.float32), 2, 500, Dice(4, 3, CPU))
    assert len(lots) == 4
    for cutouts, rays in lots:
        cover = (cutouts.detail[:, None, :, :, 2] + 1) / 2
        coarse = torch.nn.functional.avg_pool2d(cover, 2).flatten(1)
        assert coarse.gather(1, rays.pixel)[rays.is_hit].mean() > 0.95
        assert rays.layers[rays.is_hit].sum(-1).min() > 0.5
        used = used_cells(cover).flatten(1)
        assert torch.equal(used.gather(1, cutouts.cells).sum(1), used.sum(1))
        assert cutouts.cells.shape[1] < used.sum(1).max() + CELL_STEP


def falls_by(network, loss_of):
    optimiser, losses = torch.optim.Adam(network.parameters(), 5e-3), []
    for _ in range(25):
        optimiser.zero_grad()
        (loss := loss_of()["loss"]).backward()
        optimiser.step()
        losses.append(loss.item())
    return 1 - losses[-1] / losses[0]


def test_the_head_learns_a_batch(shelf, dino):
    torch.manual_seed(0)
    pictures, masks = render_scenes(shelf, Dice(1, 1, CPU))
    head, tokens = new_head(HeadConfig(dino.width, 32, 2, 8)), dino_tokens(dino, pictures)
    assert falls_by(head, lambda: head_task.measure(head(pictures, tokens)[0], masks)) > 0.3


def test_the_sculptor_learns_a_lot(shelf, dino):
    torch.manual_seed(0)
    cutouts, rays = render_lots(Studio(shelf, dino, CPU, torch.float32), 1, 256, Dice(1, 1, CPU))[0]
    sculptor = new_sculptor(SculptorConfig(dino.width, 48, 2, 16))
    assert falls_by(sculptor, lambda: measure(sculptor(cutouts, rays.pixel), rays)) > 0.3
    assert all(parameter.grad.any() for parameter in sculptor.parameters())


@pytest.mark.parametrize(("network", "figure"), [("sculptor", "volume_iou"), ("head", "mask_iou")])
def test_the_command_trains_one_network_and_copies_the_other(
    folder,  # noqa: F811
    tmp_path_factory,
    monkeypatch,
    network,
    figure,
):
    monkeypatch.setattr(head_task, "OTHER_BATCH", 1)
    monkeypatch.setattr(sculptor_task, "OTHER_LOT", 1)
    data, output = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("model")
    trimesh.creation.box().export(data / "box.ply")
    train_image.add_options(parser := argparse.ArgumentParser())
    arguments = [data, "-o", output, "--minutes", 0.001, "--dino", DINO, "--device", "cpu"]
    train_image.run(
        parser.parse_args(map(str, [*arguments, "--from", folder, "--network", network]))
    )
    for name, file in (("head", "model.safetensors"), ("sculptor", "sculptor/model.safetensors")):
        assert ((output / file).read_bytes() != (folder / file).read_bytes()) == (name == network)
    assert ImageModel.load(output, DINO, CPU, torch.float32).sculptor is not None
    last = json.loads((output / "log.jsonl").read_text().splitlines()[-1])
    assert 0 <= last[figure] <= 1 and any(output.glob("validation-*.png"))
