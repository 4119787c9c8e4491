"""Published bundles and converted folders, sound and unsound."""

import json
import os
import shutil

import numpy as np
import pytest
import torch
import yaml
from bundles import PUBLISHED, TINY, TINY_A, TINY_B, randn, relative_error, with_triangles
from safetensors.torch import load_file

from meshflow_addon.engine import Engine, MeshFlowError
from meshflow_addon.engine.cli import main
from meshflow_addon.engine.generate.card import Card
from meshflow_addon.engine.generate.folder import load_model
from meshflow_addon.engine.generate.paper.network import PaperNetwork
from meshflow_addon.engine.generate.paper.published import published_tensors
from meshflow_addon.engine.generate.paper.published_config import read_published_config

from processes import run_python

CPU = torch.device("cpu")
BIAS = "mesh_model.post_kl.bias"
UP = "denoiser_model.dit_model.blocks.0.mlp.fc1.weight"


@pytest.fixture
def bundle(tmp_path):
    return shutil.copytree(TINY_A, tmp_path / "bundle")


def rewrite(bundle, change):
    torch.save(change(torch.load(TINY_A / "model.pth")), bundle / "model.pth")


def edit_config(bundle, old, new):
    text = (bundle / "config.yaml").read_text()
    assert old in text
    (bundle / "config.yaml").write_text(text.replace(old, new, 1))


def weights_of(folder):
    return load_model(folder, CPU, torch.float32).network.state_dict()


def assert_refused(folder, cause):
    with pytest.raises(MeshFlowError, match=cause) as refusal:
        Engine.load(folder, "cpu")
    assert "\n" not in str(refusal.value)
    assert len(str(refusal.value)) < 600


def test_the_full_size_has_exactly_the_published_names_and_shapes():
    network = PaperNetwork.outline(read_published_config(PUBLISHED / "full-size/config.yaml"))
    rows = (PUBLISHED / "full-size/tensors.tsv").read_text().splitlines()[1:]
    ours = published_tensors(network).items()
    assert {f"{name}\t{','.join(map(str, x.shape))}" for name, x in ours} == set(rows)


def test_other_prefixes_and_nesting_load_the_same_weights(bundle):
    def renamed(name):
        return name.replace("mesh_model.", "mesh_model.vae.").replace("dit_model.", "")

    rewrite(bundle, lambda old: {"state_dict": {renamed(k): v for k, v in old.items()}, "step": 7})
    loaded = weights_of(bundle)
    (bundle / "model.pth").write_bytes(b"")  # It must not depend on the file any more.
    assert all(torch.equal(loaded[name], x) for name, x in weights_of(TINY_A).items())


def test_references_in_the_config_are_followed(bundle):
    edit_config(bundle, "n_samples: 48", "n_samples: ${data.n_verts}")
    edit_config(bundle, "num_latents: 48", "num_latents: ${.n_samples}")
    edit_config(bundle, "input_size: 48", "input_size: ${..mesh_model.num_latents}")
    edit_config(bundle, "init_tau: 0.6", "init_tau: 6e-1")
    edit_config(bundle, "  denoise_scheduler:", "  denoise_scheduler: ${system.other}\n  other:")
    configs = (read_published_config(folder / "config.yaml") for folder in (bundle, TINY_A))
    assert next(configs) == next(configs)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("    width: 48\n", "", "lacks system.denoiser_model.width"),
        ("width: 48", "width: 96", "config calls for"),
        ("width: 48", "width: 50", "not a multiple"),
        ("width: 48", "width: wide", "width must be a whole number"),
        ("layers: 6", "layers: 5", "lacks the tensor"),
        ("layers: 6", "layers: 1000000000", "depth must be"),
        ("input_size: 48", "input_size: 24", "input_size can only be 48"),
        ("shift: 3.0", "shift: .nan", "finite number"),
        ("shift: 3.0", "use_karras_sigmas: true", "use_karras_sigmas can only be"),
        ("shift: 3.0", "shift: ${no.such.key}", "does not exist"),
        ("shift: 3.0", "shift: ${system.denoise_scheduler.shift}", "refers to itself"),
        ("shift: 3.0", "shift: ${oc.env:HOME}", "finite number"),
        ("shift: 3.0", "shift: !!python/object/apply:os.getcwd []", "config.yaml"),
        ("mean: 0.1", "use_mask_head: false", "use_mask_head can only be True"),
        ("embed@verts_normal", "colour", "'colour' is unknown"),
        ("dinov3-encoder", "clip", "can only be dinov3-encoder"),
        ("data:", "[", "config.yaml"),
    ],
)
def test_a_wrong_config_names_its_fault(bundle, old, new, cause):
    edit_config(bundle, old, new)
    assert_refused(bundle, cause)


def test_any_value_in_any_place_is_accepted_or_refused_clearly(tmp_path):
    root, rng = yaml.safe_load((TINY_B / "config.yaml").read_text()), np.random.default_rng(0)
    sections = [root, root["system"], *(x for x in root["system"].values() if isinstance(x, dict))]
    places = [(section, key) for section in sections for key in section]
    values = [None, -1, 0, 2.5, 10**40, True, "", "${data}", [], [[1]], {"a": 1}, float("inf")]
    for section, key in places:
        before, section[key] = section[key], values[rng.integers(len(values))]
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(root))
        section[key] = before
        try:
            PaperNetwork.outline(read_published_config(tmp_path / "config.yaml"))
        except MeshFlowError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda old: {k: v for k, v in old.items() if k != BIAS}, f"lacks the tensor '{BIAS}'"),
        (lambda old: old | {"extra": torch.ones(1)}, "unexpected tensor 'extra'"),
        (lambda old: {f"module.{k}": v for k, v in old.items()}, "lacks the tensor"),
        (lambda old: old | {BIAS: torch.ones(5)}, r"\[5\], but the config calls for floats \[32\]"),
        (lambda old: old | {BIAS: old[BIAS].long()}, "int64"),
        (lambda old: old | {BIAS: old[BIAS].to_sparse()}, "dense tensors|other than tensors"),
        (lambda old: old | {BIAS: old[BIAS].to("meta")}, "dense tensors"),
        (lambda old: old | {BIAS: torch.ones(1).expand(10**9)}, "more numbers than it holds"),
        (lambda old: old | {"mesh_model.vae.post_kl.bias": old[BIAS].clone()}, "two names"),
        (lambda old: list(old.values()), "not a dictionary"),
    ],
)
def test_wrong_tensors_are_named(bundle, change, cause):
    rewrite(bundle, change)
    assert_refused(bundle, cause)


def test_a_checkpoint_cannot_run_code(bundle, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    rewrite(bundle, lambda old: old | {BIAS: Trap()})
    assert_refused(bundle, "could run code")
    assert not (tmp_path / "sprung").exists()


def test_truncated_foreign_and_missing_files(bundle):
    whole = (bundle / "model.pth").read_bytes()
    for data in (whole[:-100], whole[: len(whole) // 2], b"", b"<html>Access denied</html>"):
        (bundle / "model.pth").write_bytes(data)
        assert_refused(bundle, "model.pth is cut short, damaged or not")
    for name in ("model.pth", "config.yaml"):
        shutil.copytree(TINY_A, bundle, dirs_exist_ok=True)
        (bundle / name).unlink()
        assert_refused(bundle, f"{name}: No such file")


@pytest.mark.parametrize("source", TINY, ids=lambda source: source.name)
def test_a_converted_folder_is_smaller_and_gives_the_same_latents(source, tmp_path, capsys):
    command = ["convert", str(source), "-o", str(tmp_path)]
    assert main(command) == 0
    assert "non-commercial" in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"config.json", "model.safetensors"}
    stored = load_file(tmp_path / "model.safetensors")
    assert stored["dit.blocks.0.feed.up.weight"].dtype == torch.float16
    assert sum(x.nbytes for x in stored.values()) < 0.6 * (source / "model.pth").stat().st_size
    assert Engine.load(tmp_path, "cpu").card.is_noncommercial

    old, new = (load_model(folder, CPU, torch.float32) for folder in (source, tmp_path))
    assert new.config == old.config
    noise = randn(1, old.config.vae.latents, old.config.channels)
    voxels = (8 * noise[..., :3].abs()).long()
    assert relative_error(new.sampler(noise, voxels), old.sampler(noise, voxels)) < 0.003
    assert main(command) == 1
    assert "exists already" in capsys.readouterr().err

    config = json.loads((tmp_path / "config.json").read_text())
    del config["model"]["dit"]["heads"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert_refused(tmp_path, "lacks the size 'heads'")


def test_convert_refuses_what_half_precision_cannot_hold(bundle, tmp_path, capsys):
    rewrite(bundle, lambda old: old | {UP: old[UP] * 1e9})
    for source, cause in ((bundle, "not finite"), (tmp_path, "not a published bundle")):
        assert main(["convert", str(source), "-o", str(tmp_path / "out")]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_download_is_found_by_its_name(tmp_path, monkeypatch):
    for variable in ("MESHFLOW_MODELS", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(MeshFlowError, match="meshflow download meshflow"):
        Engine.load("meshflow")
    shutil.copytree(TINY_A, tmp_path / "meshflow")
    assert Engine.load("meshflow", "cpu").card.is_noncommercial


def test_licences_are_told_apart(engine):
    assert engine.card.notice is None
    assert Card("paper", "", "CC-BY-NC-4.0").is_noncommercial
    assert not Card("paper", "", "MIT licence").is_noncommercial


def test_running_a_bundle_imports_nothing_that_crashes_blender(tmp_path):
    script = f"""import sys, numpy
from meshflow_addon.engine import Engine, Shape
engine = Engine.load({str(with_triangles(TINY_B, tmp_path / "b"))!r})
solid = Shape(numpy.eye(4)[:, :3], faces=[[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]])
engine.generate(solid, recovery="paper"), engine.reconstruct(solid)
assert not {{"triton", "torch._dynamo"}} & sys.modules.keys()"""
    run_python("-c", script)
