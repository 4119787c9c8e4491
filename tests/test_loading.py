import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from meshflow_addon.engine import Engine, MeshFlowError
from meshflow_addon.engine.generate.anchored.config import AnchoredConfig
from meshflow_addon.engine.generate.anchored.network import AnchoredNetwork
from meshflow_addon.engine.generate.device import choose_device, choose_precision
from meshflow_addon.engine.generate.folder import BUNDLED
from meshflow_addon.engine.prepare.cloud import Cloud

# Spelled out, because folders like this one must load in every later release.
VERSION_1 = """{"format_version": 1, "family": "anchored", "model": {
"width": 24, "heads": 2, "feed_forward_width": 40, "modulation_width": 8, "cloud_depth": 1,
"flow_depth": 2, "decoder_depth": 1, "patch_hidden_width": 8, "near_width": 6, "far_width": 4,
"position_waves": 5, "time_waves": 3, "count_waves": 2, "code_width": 3, "message_width": 8,
"message_waves": 4, "edge_width": 10, "slots": 50, "most_vertices": 25, "points_per_slot": 8,
"near_neighbours": 6, "far_neighbours": 3, "steps": 2}}"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "config.json").write_text(VERSION_1)
    shapes = AnchoredNetwork(AnchoredConfig(**json.loads(VERSION_1)["model"])).state_dict()
    generator = torch.Generator().manual_seed(0)
    weights = {k: torch.randn(v.shape, generator=generator) / 4 for k, v in shapes.items()}
    save_file(weights, tmp_path / "model.safetensors")
    return tmp_path


def propose(model, budget):
    cells, points_per_cell = model.cloud_size(budget)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(cells * points_per_cell, 3))
    cloud = Cloud(points, None, 0, np.ones(len(points), bool), cells, np.zeros(3), 1, ())
    return model.propose(cloud, budget, rng, lambda done, stage: None)


def test_sizes_come_from_the_config_and_slots_from_the_budget(folder):
    model = Engine.load(folder, device="cpu").model
    for budget, slots in ((None, 50), (25, 50), (100, 200)):
        proposal = propose(model, budget)
        assert 0 < len(proposal.vertices) <= slots
        assert len(proposal.cloud_normals) == 8 * slots
        logits = np.full((len(proposal.vertices),) * 2, np.nan)
        np.put_along_axis(logits, proposal.partners, proposal.edge_logits, axis=1)
        assert np.nanmax(abs(logits - logits.T)) < 1e-3


def test_a_loaded_model_does_not_depend_on_its_file(folder):
    model = Engine.load(folder, device="cpu").model
    before = propose(model, None).vertices
    path = folder / "model.safetensors"
    path.write_bytes(bytes(path.stat().st_size))
    assert np.array_equal(propose(model, None).vertices, before)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": 2', "format version is 2"),
        ('"format_version": 1,', "", "no format_version"),
        ("anchored", "other", "'other', is unknown"),
        ('"heads": 2,', "", "lacks the size 'heads'"),
        ('"heads": 2', '"heads": 5', "not a multiple"),
        ('"steps": 2', '"steps": "2"', "steps must be a whole number"),
        ('"flow_depth": 2', '"flow_depth": 3', "lacks the tensor"),
        ('"flow_depth": 2', '"flow_depth": 1', "unexpected tensor"),
        ('"width": 24', '"width": 32', "config calls for"),
        ("}}", "", "config.json"),
    ],
)
def test_a_wrong_config_names_its_fault(folder, old, new, cause):
    (folder / "config.json").write_text(VERSION_1.replace(old, new))
    with pytest.raises(MeshFlowError, match=cause):
        Engine.load(folder)


def test_missing_truncated_and_pickled_weights_are_refused(folder):
    path = folder / "model.safetensors"
    for damage in (
        lambda: path.write_bytes(path.read_bytes()[:-9]),
        lambda: torch.save({"weight": torch.ones(1)}, path),
        path.unlink,
    ):
        damage()
        with pytest.raises(MeshFlowError, match=r"model\.safetensors"):
            Engine.load(folder)
    shutil.rmtree(folder)
    with pytest.raises(MeshFlowError, match="No such file"):
        Engine.load(folder)


def test_the_bundled_weights_are_half_precision():
    weights = load_file(BUNDLED / "model.safetensors")
    assert {v.dtype for k, v in weights.items() if "waves" not in k} == {torch.float16}


@pytest.mark.parametrize(
    ("gpus", "mps", "best"), [(2, False, "cuda:0"), (0, True, "mps"), (0, False, "cpu")]
)
def test_the_best_device_is_the_default(monkeypatch, gpus, mps, best):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device("auto") == torch.device(best)
    assert choose_device("CPU") == torch.device("cpu")
    for name in ("cuda:2", "tpu", "cuda" if mps else "mps"):
        with pytest.raises(MeshFlowError, match=name):
            choose_device(name)


@pytest.mark.parametrize(("native", "expected"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_only_where_the_processor_has_it(monkeypatch, native, expected):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert choose_precision(torch.device("cpu")) == expected
    assert choose_precision(torch.device("cuda")) == torch.float16
