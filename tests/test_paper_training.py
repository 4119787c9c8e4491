import json
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from bundles import TINY, TINY_A, needs_gpu, randn

from meshflow_addon.engine.cli import main
from meshflow_addon.engine.errors import MeshFlowError
from meshflow_addon.engine.generate.card import PUBLISHED_CARD, read_card
from meshflow_addon.engine.generate.paper.config import FEATURES
from meshflow_addon.engine.generate.paper.features import mesh_features, vertex_normals
from meshflow_addon.engine.generate.paper.folder import save_network
from meshflow_addon.engine.generate.paper.frame import Frame
from meshflow_addon.engine.generate.paper.network import PaperNetwork
from meshflow_addon.engine.generate.paper.published import load_published
from meshflow_addon.engine.pipeline import Engine
from meshflow_addon.engine.training.optimiser import Optimiser
from meshflow_addon.engine.training.paper import tasks
from meshflow_addon.engine.training.paper.losses import edge_loss, flow_losses, vae_losses
from meshflow_addon.engine.training.paper.pairing import pair_up
from meshflow_addon.engine.training.paper.request import Request, starting_network
from meshflow_addon.engine.training.paper.sizes import SIZES, read_size
from meshflow_addon.engine.training.paper.start import fitting
from meshflow_addon.engine.training.paper.stock import Stock
from meshflow_addon.engine.training.paper.validation import generated, reconstructed
from meshflow_addon.engine.training.run import Run
from meshflow_addon.engine.triangles import Triangles

from processes import run_python
from shapes import box, lump, sample

CPU = torch.device("cpu")
VAE = {"rows": 8, "latent_width": 8, "encoder_width": 32, "decoder_width": 32, "heads": 1}
DIT = {"width": 48, "depth": 2, "heads": 1, "token_width": 32, "context_width": 32}
MICRO = {
    "like": "tiny",
    "steps": 8,
    "vae": VAE | {"encoder_depth": 1, "decoder_depth": 1, "most_neighbours": 8, "frequencies": 2},
    "dit": DIT,
}


def triangles(mesh):
    return Triangles(np.array(mesh.vertices), np.array(mesh.faces))


@pytest.fixture
def size(tmp_path):
    (tmp_path / "size.json").write_text(json.dumps(MICRO))
    return str(tmp_path / "size.json")


@pytest.fixture
def train(tmp_path):
    """Runs the command on a box and a lump of 162 vertices, for a step or two of each stage."""
    (data := tmp_path / "data").mkdir()
    box().export(data / "box.obj")
    lump(0, 2).export(data / "lump.obj")
    return lambda *options, out="out": main(
        ["train", str(data), "-o", str(tmp_path / out), "--minutes", "0.002", *map(str, options)]
    )


def weights(folder, part):
    return getattr(Engine.load(folder, "cpu").model.network, part).state_dict()


def are_equal(a, b):
    return all(torch.equal(a[name], b[name]) for name in a)


@pytest.mark.parametrize("condition", ["rope", "points"])
def test_both_losses_fall_and_the_saved_folder_generates(condition, size, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "CPU_ROWS", 128)
    mesh = triangles(trimesh.creation.cone(1, 2, sections=4).apply_translation([0, 0, -1]))
    config = Request(size, condition=condition).config(None)
    # Tokens that know their row learn a mesh in far fewer steps than a set of them does.
    config = replace(config, dit=replace(config.dit, learns_positions=True))
    network = starting_network(config, None)
    context = PUBLISHED_CARD, ([mesh], [mesh]), Run.start(tmp_path, 1, "cpu")

    def fall(stage, steps):
        optimiser, history = Optimiser(stage.network), []
        for step in range(steps):
            (loss := stage.losses(np.random.default_rng(0), 0)["loss"]).backward()
            optimiser.step(3 * (1 - step / steps))
            history.append(loss.item())
        return np.mean(history[-10:]) / history[0]

    assert fall(tasks.VaeStage(network, network.vae, *context), 300) < 0.02
    parts = torch.nn.ModuleList(filter(None, [network.dit, network.points]))
    flow = tasks.FlowStage(network, parts, *context)
    flow.measure_latents()
    assert fall(flow, 250) < 0.3
    flow.save(tmp_path / "model")

    engine = Engine.load(tmp_path / "model", "cpu")
    assert reconstructed(engine, mesh).figures["edge_f1"] > 0.9
    assert generated(engine, mesh, "paper").figures["surface_error"] < 25


def test_a_batch_has_the_features_that_the_engine_encodes():
    config = SIZES["tiny"]
    config = replace(config, up="y", vae=replace(config.vae, features=(*FEATURES, "embed@degree")))
    meshes = [triangles(box()), triangles(lump(0, 1))]
    stock, batch = Stock(meshes, config, CPU), torch.tensor([1, 0])
    rows = stock.rows(batch, stock.spots(batch, 64))
    for found, is_vertex, (vertices, faces) in zip(
        rows.features, rows.is_vertex, meshes[::-1], strict=True
    ):
        vertices, count = Frame.around(vertices, "z", "y").to_model(vertices), len(vertices)
        normals, rng = vertex_normals(vertices, faces), np.random.default_rng(0)
        wanted = mesh_features(vertices, normals, faces, config.vae, rng)
        fixed = found.shape[1] - 13 - 1 - 64 + count  # Up to the padding's adjacency columns
        assert is_vertex.sum() == count
        torch.testing.assert_close(found[:count, :fixed], wanted[:count, :fixed])


def test_spots_are_even_on_their_own_mesh():
    torch.manual_seed(0)
    stock = Stock([triangles(lump(0, 1)), triangles(box((4, 2, 1)))], SIZES["tiny"], CPU)
    spots = stock.spots(torch.tensor([1]), 20_000)
    half = torch.tensor([4, 2, 1]) / math.sqrt(21)
    torch.testing.assert_close(
        (spots.positions * spots.normals / half).sum(-1)[0], torch.ones(20_000)
    )
    assert spots.normals[0].abs().mean(0).tolist() == pytest.approx([1 / 7, 2 / 7, 4 / 7], abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_pairing_is_a_permutation_that_finds_close_partners(seed):
    points, has_say = randn(3, 40, 3, seed=seed), randn(3, 40, seed=seed + 9) > 0
    order = randn(40, seed=seed).argsort()
    choice = pair_up(points, points[:, order] + 1e-3, has_say)
    assert torch.equal(order[choice][has_say], torch.arange(40).expand(3, -1)[has_say])
    tied = pair_up(points * 0, points * 0, has_say)
    for found in (choice, tied, pair_up(points, points + 5, has_say)):
        assert torch.equal(found.sort().values, torch.arange(40).expand(3, -1))


def test_the_edge_loss_is_the_papers_and_ignores_padding():
    is_edge = torch.zeros(1, 5, 5, dtype=torch.bool)
    is_edge[0, [0, 1, 1, 2, 4], [1, 0, 2, 1, 0]] = True
    found = edge_loss(torch.ones(1, 5, 5), is_edge, torch.arange(5)[None] < 4)
    assert found.item() == pytest.approx(math.log1p(1 / math.e) + 0.01 * 4 / 2 * math.log1p(math.e))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("bundle", TINY)
def test_every_published_switch_trains_in_bf16(bundle, device):
    network = load_published(bundle, CPU, torch.float32).requires_grad_(True).to(device)
    stock = Stock([triangles(box())], network.config, torch.device(device))
    batch = stock.choose(2)
    with torch.autocast(device, torch.bfloat16):
        rows = stock.rows(batch, stock.spots(batch, network.config.vae.rows))
        loss = vae_losses(network.vae, rows)["loss"] + flow_losses(network, stock, batch)["loss"]
    loss.backward()
    for layer in (network.vae.encoder.embed, network.dit.embed):
        assert 0 < layer.weight.grad.norm() < math.inf


def test_the_command_trains_and_resumes_without_moving_the_vae(train, size, tmp_path, capsys):
    out = tmp_path / "out"
    assert train("--family", "paper", "--size", size, "--merge", 2, "--condition", "points") == 0
    assert "Skipped 1 of the meshes: this size takes up to 8 vertices" in capsys.readouterr().err
    last = json.loads((out / "log.jsonl").read_text().splitlines()[-1])
    assert {"edge_f1", "surface_error", "vertex_f1"} <= last.keys()
    assert (out / f"validation-{last['step']:06}.png").exists()
    before, flow = Engine.load(out, "cpu").model.config, weights(out, "dit")
    assert (before.vae.merge, before.dit.rotates, before.cloud_points) == (2, False, 64)
    assert before.latent_deviation != 1

    assert train("--minutes", (last["seconds"] + 0.3) / 0.65 / 60) == 0
    assert f"Resuming at step {last['step']}" in capsys.readouterr().err
    assert Engine.load(out, "cpu").model.config == before
    assert are_equal(weights(out, "vae"), weights(out / "vae", "vae"))
    assert not are_equal(weights(out, "dit"), flow)
    assert train("--stage", "vae") == 1
    assert "needs its VAE to stay" in capsys.readouterr().err
    with pytest.raises(MeshFlowError, match="cannot take an image"):
        Engine.load(out, "cpu").generate(sample(box())[0], image=np.zeros((32, 32, 3), np.uint8))


def test_a_published_bundle_is_fine_tuned_stage_by_stage_under_its_licence(train, tmp_path, capsys):
    save_network(load_published(TINY_A, CPU, torch.float32), start := tmp_path / "start", "", "")
    assert train("--from", TINY_A, "--stage", "vae") == 0
    assert "non-commercial" in capsys.readouterr().err
    assert not are_equal(weights(tmp_path / "out", "vae"), weights(start, "vae"))
    assert are_equal(weights(tmp_path / "out", "dit"), weights(start, "dit"))
    assert train("--stage", "flow") == 0
    assert read_card(tmp_path / "out").licence == PUBLISHED_CARD.licence
    old, new = (weights(folder, "dit")["out.weight"] for folder in (start, tmp_path / "out"))
    assert 0 < (new - old).abs().max() < 0.01


def test_two_ranks_go_through_both_stages(train, size, tmp_path):
    launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    command = "-m", "meshflow_addon.engine", "train", tmp_path / "data", "-o", tmp_path / "out"
    options = "--family", "paper", "--size", size, "--minutes", "0.002", "--device", "cpu"
    run_python(*launcher, "--nproc-per-node=2", *command, *options)
    assert weights(tmp_path / "out", "dit")["out.weight"].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--size", "tiny"], "need --family paper"),
        (["--family", "paper", "--from", "bundled"], "of the family 'anchored', not 'paper'"),
        (["--family", "paper", "--size", "huge"], "--size must be tiny, small"),
        (["--family", "paper", "--merge", 3], "--merge must divide"),
        (["--family", "paper", "--merge", 0], "--merge must divide"),
        (["--family", "paper", "--stage", "flow"], "needs a VAE"),
        (["--family", "paper", "--procedural", 0.5], "not for the paper's"),
        (["--from", TINY_A, "--size", "tiny"], "cannot change a VAE"),
    ],
)
def test_bad_requests_are_refused_in_one_line(options, message, train, tmp_path, capsys):
    assert train(*options) == 1
    assert message in (error := capsys.readouterr().err)
    assert error.count("\n") == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"like": []}', '{"vae": 3}', '{"vae": {"rows": "a"}}', '{"dit": {"wide": 1}}'],
)
def test_bad_sizes_are_refused(text, tmp_path):
    (tmp_path / "size.json").write_text(text)
    with pytest.raises(MeshFlowError):
        read_size(str(tmp_path / "size.json"))


def test_the_full_size_has_the_released_flows_parameters():
    assert (
        sum(p.numel() for p in PaperNetwork.outline(SIZES["full"]).dit.parameters()) == 895_612_487
    )


def test_a_library_with_nothing_that_fits_is_refused():
    fan = triangles(trimesh.creation.cone(1, 1, sections=20))
    with pytest.raises(MeshFlowError, match="No mesh fits"):
        fitting([fan, triangles(lump(0, 2))], SIZES["tiny"].vae, print)
