import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.generate.vision import load_dino

from processes import run_python

GOLDEN = Path(__file__).parent / "data" / "dino"
CPU = torch.device("cpu")
both_versions = pytest.mark.parametrize("version", ["v2", "v3"])


def golden(version, shape="wide"):
    expected = load_file(GOLDEN / version / "expected.safetensors")
    return expected[f"{shape}.images"], expected[f"{shape}.stages"]


def altered(tmp_path, version, weights=lambda tensors: tensors, **config):
    folder = shutil.copytree(GOLDEN / version, tmp_path / version)
    entries = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(entries | config))
    tensors = load_file(GOLDEN / version / "model.safetensors")
    save_file(weights(tensors), folder / "model.safetensors")
    return folder


def relative_error(found, expected):
    return float((found - expected).norm() / expected.norm())


@both_versions
@pytest.mark.parametrize("shape", ["square", "wide"])
def test_tokens_match_the_golden_data(version, shape):
    dino = load_dino(GOLDEN / version, CPU, torch.float32)
    images, stages = golden(version, shape)
    torch.testing.assert_close(dino(images), stages[-1], atol=1e-4, rtol=0)
    found = torch.stack(dino.stages(images, [1, 0, -1]))
    torch.testing.assert_close(found, stages[[1, 0, 1]], atol=1e-4, rtol=0)
    assert (dino.width, dino.patch_size) == (32, 4)
    assert dino.prefix_tokens == {"v2": 1, "v3": 5}[version]
    assert not found.requires_grad


@both_versions
@pytest.mark.parametrize(("precision", "limit"), [(torch.float16, 2e-3), (torch.bfloat16, 2e-2)])
def test_half_precision_is_close(version, precision, limit):
    images, stages = golden(version)
    tokens = load_dino(GOLDEN / version, CPU, precision)(images)
    assert tokens.dtype == torch.float32
    assert 1e-5 < relative_error(tokens, stages[-1]) < limit


def test_outsized_tokens_do_not_overflow_fp16(tmp_path):
    name = "layer.0.mlp.down_proj.bias"
    folder = altered(tmp_path, "v3", lambda tensors: tensors | {name: tensors[name] * 3e5})
    images, _ = golden("v3")
    expected = load_dino(folder, CPU, torch.float32)(images)
    assert expected.abs().max() > torch.finfo(torch.float16).max
    assert relative_error(load_dino(folder, CPU, torch.float16)(images), expected) < 2e-3


@both_versions
def test_weights_may_be_stored_in_fp16(tmp_path, version):
    folder = altered(tmp_path, version, lambda tensors: {k: v.half() for k, v in tensors.items()})
    images, stages = golden(version)
    assert relative_error(load_dino(folder, CPU, torch.float32)(images), stages[-1]) < 2e-3


@pytest.mark.parametrize("shape", [(1, 3, 16, 18), (1, 4, 16, 16), (3, 16, 16), (1, 3, 0, 16)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="multiples of 4"):
        load_dino(GOLDEN / "v2", CPU, torch.float32)(torch.zeros(shape))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"model_type": "bert"}, "model_type is 'bert'"),
        ({"use_gated_mlp": True}, "use_gated_mlp"),
        ({"hidden_size": "32"}, "hidden_size is '32'"),
        ({"hidden_size": 64}, "config calls for"),
        ({"num_attention_heads": 3}, "3 heads"),
        ({"num_hidden_layers": 10**9}, "num_hidden_layers"),
        ({"num_hidden_layers": 3}, "lacks the tensor 'layer.2"),
        ({"num_hidden_layers": 1}, "unexpected tensor 'layer.1"),
        ({"layer_norm_eps": float("nan")}, "layer_norm_eps"),
    ],
)
def test_a_wrong_config_is_named(tmp_path, config, cause):
    with pytest.raises(MeshFlowError, match=cause):
        load_dino(altered(tmp_path, "v3", **config), CPU, torch.float32)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_truncated_or_missing_file_is_named(tmp_path, name):
    path = altered(tmp_path, "v2") / name
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(MeshFlowError, match=name):
        load_dino(path.parent, CPU, torch.float32)
    path.unlink()
    with pytest.raises(MeshFlowError, match=name):
        load_dino(path.parent, CPU, torch.float32)


def test_nothing_that_crashes_blender_is_imported():
    script = """
import pathlib, sys, torch
from meshflow_addon.engine.generate.vision import load_dino
for folder in sys.argv[1:]:
    load_dino(pathlib.Path(folder), torch.device("cpu"), torch.bfloat16)(torch.rand(1, 3, 4, 8))
assert not {"triton", "torch._dynamo", "transformers"} & sys.modules.keys()
"""
    run_python("-c", script, GOLDEN / "v2", GOLDEN / "v3")
