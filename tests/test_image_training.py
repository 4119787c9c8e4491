import argparse
import json
from pathlib import Path

import numpy as np
import pytest
import torch
import trimesh

from meshflow_addon.engine.commands import train_image
from meshflow_addon.engine.generate.image.config import HeadConfig
from meshflow_addon.engine.generate.image.folder import load_head
from meshflow_addon.engine.generate.image.layout import LAYER_DEPTH, NEAREST, RAYS
from meshflow_addon.engine.generate.image.network import dino_tokens
from meshflow_addon.engine.generate.vision import load_dino
from meshflow_addon.engine.geometry import edge_keys, half_edges
from meshflow_addon.engine.training.image.camera import Camera
from meshflow_addon.engine.training.image.dice import Dice
from meshflow_addon.engine.training.image.examples import render
from meshflow_addon.engine.training.image.losses import measure
from meshflow_addon.engine.training.image.shelf import Faces, Shelf, capped
from meshflow_addon.engine.training.image.task import new_head
from meshflow_addon.engine.training.image.truth import occupancy, trace
from meshflow_addon.engine.triangles import Triangles

CPU = torch.device("cpu")
DINO = Path(__file__).parent / "data" / "dino" / "v2"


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
    depth = NEAREST + LAYER_DEPTH * torch.tensor([*crossings], dtype=torch.float32)
    sign = torch.tensor([*crossings.values()], dtype=torch.float32)
    inside = occupancy(torch.ones(len(sign), dtype=torch.int64), depth, sign, 3)
    assert inside.sum(1).tolist() == pytest.approx([0, thickness, 0], abs=1e-3)


def test_rays_through_a_ball_match_its_closed_form():
    corners = torch.tensor(trimesh.creation.icosphere(4, 0.8).triangles, dtype=torch.float32)
    zeros = torch.zeros(len(corners), dtype=torch.int64)
    camera = Camera(torch.eye(3)[None], torch.zeros(1), torch.ones(1), torch.zeros(1, 3))
    rays = trace(Faces(zeros, corners, corners, zeros), camera, 1000, Dice(1, 0, CPU))
    x, down = ((v + 0.5) * 2 / RAYS - 1 for v in (rays.pixel % RAYS, rays.pixel // RAYS))
    half = (0.8**2 - x**2 - down**2).sqrt()
    assert rays.is_hit.all()
    assert (rays.inside.sum(-1) * LAYER_DEPTH - half / 0.8).abs().mean() < 0.005
    assert (rays.hints[..., 0] - (1 / 3 - half / 1.6)).abs().mean() < 0.005
    assert (rays.hints[..., 2:] - torch.stack([x, -half, -down], -1) / 0.8).abs().mean() < 0.03


def test_pictures_repeat_and_agree_with_their_rays(shelf):
    examples, again = (render(shelf, 500, Dice(4, 3, CPU)) for _ in range(2))
    assert torch.equal(examples.pictures, again.pictures)
    assert 0 <= examples.pictures.min() < examples.pictures.max() <= 1
    for batch in (examples, examples.mirrored()):
        coarse = torch.nn.functional.avg_pool2d(batch.mask, 2).flatten(1)
        assert coarse.gather(1, batch.rays.pixel)[batch.rays.is_hit].mean() > 0.95
        assert batch.rays.inside[batch.rays.is_hit].sum(-1).min() > 0.5


def test_the_head_learns_a_batch(shelf):
    torch.manual_seed(0)
    dino, examples = load_dino(DINO, CPU, torch.float32), render(shelf, 256, Dice(1, 1, CPU))
    head, tokens = new_head(HeadConfig(dino.width, 32, 2, 8)), dino_tokens(dino, examples.pictures)
    optimiser, losses = torch.optim.Adam(head.parameters(), 5e-3), []
    for _ in range(25):
        optimiser.zero_grad()
        (loss := measure(head, examples, tokens)["loss"]).backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.7 * losses[0]
    assert all(parameter.grad.any() for parameter in head.parameters())


def test_the_command_writes_a_small_model_that_loads(tmp_path, monkeypatch):
    monkeypatch.setattr("meshflow_addon.engine.training.image.task.OTHER_BATCH", 1)
    trimesh.creation.box().export(tmp_path / "box.ply")
    parser, folder = argparse.ArgumentParser(), tmp_path / "model"
    train_image.add_options(parser)
    arguments = [tmp_path, "-o", folder, "--minutes", 0.001, "--dino", DINO, "--device", "cpu"]
    train_image.run(parser.parse_args(map(str, arguments)))
    head = load_head(folder, load_dino(DINO, CPU, torch.float32))
    assert all(parameter.isfinite().all() for parameter in head.parameters())
    assert (folder / "model.safetensors").stat().st_size < 15e6
    last = json.loads((folder / "log.jsonl").read_text().splitlines()[-1])
    assert 0 <= last["volume_iou"] <= 1 and any(folder.glob("validation-*.png"))
