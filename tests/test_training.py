import json
import signal
import subprocess
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from meshflow_addon.engine import Engine, MeshFlowError
from meshflow_addon.engine.cli import main
from meshflow_addon.engine.training.anchored.fresh import fresh_network
from meshflow_addon.engine.training.anchored.losses import batch_losses, collate, edge_loss
from meshflow_addon.engine.training.anchored.mixture import Mixture
from meshflow_addon.engine.training.checkpoint import (
    CHECKPOINT,
    Position,
    load_checkpoint,
    save_checkpoint,
)
from meshflow_addon.engine.training.optimiser import Optimiser, orthogonalised
from meshflow_addon.engine.triangles import Triangles

from processes import CHECKOUT, run_python
from shapes import box, lump

TWO_RANKS = """
import sys, torch
from pathlib import Path
from meshflow_addon.engine.training.loop import train
from meshflow_addon.engine.training.run import Run

class Pull:
    rate, compile, validate, save = 30, None, lambda *_: {}, lambda *_: None
    network = torch.nn.Linear(1, 1)

    def losses(self, rng, done):
        if done == 0:
            (run.folder / f"draw-{run.rank}").write_text(str(rng.random()))
        return {"loss": (self.network.bias[0] - (1, 3)[run.rank]) ** 2}

torch.optim.AdamW(Pull.network.parameters())  # Its imports are slow, and would use up the run.
run, task = Run.start(Path(sys.argv[1]), 0.15, "cpu"), Pull()
train(task, run)
(run.folder / f"bias-{run.rank}").write_text(repr(task.network.bias.item()))
"""


@pytest.fixture(scope="module")
def tiny(engine):
    depths = {"cloud_depth": 1, "flow_depth": 1, "decoder_depth": 1}
    widths = {"width": 32, "feed_forward_width": 64, "edge_width": 32, "message_width": 16}
    return replace(engine.model.config, slots=128, most_vertices=80, heads=2, **depths, **widths)


def read_log(folder):
    return [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("shape", [(2, 12, 30), (2, 30, 12)])
def test_muon_evens_out_singular_values(shape):
    matrices = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    values = torch.linalg.svdvals(orthogonalised(matrices))
    assert values.min() > 0.6
    assert values.max() < 1.25


def test_a_new_network_learns_both_its_flow_and_its_edges(tiny):
    torch.manual_seed(0)
    rng, shape = np.random.default_rng(0), lump(0, 1)
    groups = Mixture(tiny, 0)([Triangles(np.array(shape.vertices), np.array(shape.faces))], rng)
    examples = next(group for slots, group in groups if slots == 128 and len(group) > 3)
    network, history = fresh_network(tiny), []
    optimiser = Optimiser(network)
    for _ in range(80):
        losses = batch_losses(network, collate(examples[:4], torch.device("cpu"), rng), edge_loss)
        losses["loss"].backward()
        optimiser.step(2)
        history.append([losses[name].item() for name in ("edge", "mask", "offset")])
    assert (np.mean(history[-10:], axis=0) < np.mean(history[:3], axis=0) * [0.3, 0.7, 0.95]).all()


def test_a_restored_optimiser_takes_the_same_next_step(tmp_path):
    def start():
        network = nn.ModuleDict({"blocks": nn.Sequential(nn.Linear(4, 6), nn.Linear(6, 2))})
        return network, Optimiser(network)

    def step(network, optimiser, scale=1):
        (scale * network.blocks(torch.eye(4)).square().sum()).backward()
        optimiser.step(1)
        return nn.utils.parameters_to_vector(network.parameters())

    first, second = start(), start()
    step(*first)
    save_checkpoint(tmp_path, *first, Position(1, 2.5))
    assert load_checkpoint(tmp_path, *second) == (1, 2.5)
    assert torch.equal(step(*first), step(*second))
    assert step(*first, scale=torch.nan).isfinite().all()
    other = nn.Linear(3, 3)
    with pytest.raises(MeshFlowError, match="another kind of run"):
        load_checkpoint(tmp_path, other, Optimiser(other))


def test_a_killed_run_resumes_and_leaves_a_model(tiny, tmp_path):
    data, start, out = (tmp_path / name for name in ("mes meshes", "start", "out"))
    data.mkdir()
    start.mkdir()
    box().export(data / "box.obj")
    (data / "bad.stl").write_text("solid")
    save_file(fresh_network(tiny).state_dict(), start / "model.safetensors")
    config = {"format_version": 1, "family": "anchored", "model": asdict(tiny)}
    (start / "config.json").write_text(json.dumps(config))
    command = ["-m", "meshflow_addon.engine", "train", data, "-o", out, "--from", start]
    command += ["--device", "cpu", "--minutes"]

    with subprocess.Popen([sys.executable, *command, "1"], cwd=CHECKOUT) as process:
        while process.poll() is None and not (out / CHECKPOINT).exists():
            time.sleep(0.05)
        process.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
    step, seconds = load_file(out / CHECKPOINT)["position"].tolist()
    done = run_python(*command, (seconds + 1) / 60)
    assert "bad.stl" in done.stderr
    assert f"Resuming at step {step:.0f}" in done.stderr
    training, validation = read_log(out)[-2:]
    assert training["step"] > step
    assert training["loss"] > 0
    assert "scan_error" in validation
    assert (out / f"validation-{validation['step']:06}.png").read_bytes().startswith(b"\x89PNG")
    assert Engine.load(out, "cpu").model.config == tiny


def test_two_ranks_draw_apart_and_learn_together(tmp_path):
    (tmp_path / "pull.py").write_text(TWO_RANKS)
    torchrun = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    run_python(*torchrun, "--nproc-per-node=2", tmp_path / "pull.py", tmp_path / "out")
    draws, biases = (
        {path.read_text() for path in (tmp_path / "out").glob(f"{name}-*")}
        for name in ("draw", "bias")
    )
    assert len(draws) == 2
    assert [float(bias) for bias in biases] == [pytest.approx(2, abs=0.05)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--minutes", "0"], "minutes must be above 0"),
        (["--procedural", "2"], "from 0 to 1"),
        (["--from", "nowhere"], "Cannot load the model"),
        (["-o", str(Path(__file__).parent)], "holds other files"),
        ([], "holds no mesh"),
    ],
)
def test_bad_requests_are_refused_before_anything_is_written(options, message, tmp_path, capsys):
    assert main(["train", str(tmp_path), "-o", str(tmp_path / "out"), *options]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_missing_library_names_its_extra(tmp_path):
    script = "import sys; sys.modules['manifold3d'] = None; import meshflow_addon.engine.__main__"
    done = run_python("-c", script, "train", tmp_path, "-o", tmp_path / "out", check=False)
    assert '"train" extra' in done.stderr
