"""What the golden data does not cover: batches, gradients, padding, precision and kernels."""

import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from bundles import PUBLISHED, TINY, TINY_A, TINY_B, randn, relative_error

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.generate.gpu_attention import faster_of, flash_attention
from meshflow_addon.engine.generate.paper.features import mesh_features, vertex_normals
from meshflow_addon.engine.generate.paper.network import PaperNetwork
from meshflow_addon.engine.generate.paper.published import load_published
from meshflow_addon.engine.generate.paper.published_config import read_published_config
from meshflow_addon.engine.generate.paper.sampler import Sampler

from processes import run_python
from shapes import box, lump

CPU = torch.device("cpu")
each_bundle = pytest.mark.parametrize("bundle", TINY, ids=lambda bundle: bundle.name)


def inputs(config, batch=1):
    """Latents, times, voxels, tokens and counts."""
    latents = randn(batch, config.vae.latents, config.channels)
    tokens, times = randn(batch, 7, config.dit.token_width), torch.linspace(0.3, 0.9, batch)
    return latents, times, (8 * latents[..., :3].abs()).long(), tokens, 1 + times


@each_bundle
def test_a_batch_is_its_samples_one_by_one(bundle):
    network = load_published(bundle, CPU, torch.float32)
    batch = inputs(network.config, 3)
    singles = [network.dit(*(x[i : i + 1] for x in batch)) for i in range(3)]
    assert relative_error(network.dit(*batch), torch.cat(singles)) < 1e-5


@pytest.mark.parametrize(
    ("vae", "dit"),
    [
        ({}, {}),
        ({"latents": 12, "head_norm": "none"}, {"rotates": False, "head_norm": "none"}),
        ({"latent_width": 0, "encoder_width": 24}, {"head_norm": "rms", "skips": False}),
    ],
)
def test_every_weight_of_a_new_network_gets_a_gradient(vae, dit):
    config = read_published_config(TINY_B / "config.yaml")
    config = replace(config, vae=replace(config.vae, **vae), dit=replace(config.dit, **dit))
    network = PaperNetwork(config)
    with torch.autocast("cpu", torch.bfloat16):
        features = randn(2, config.vae.rows, network.vae.encoder.embed.in_features)
        mean, log_variance = network.vae.encoder(features)
        rows, mask = network.vae.decoder(mean)
        vertices = network.vae.decoder.vertices(rows)
        left, right = network.vae.edge_factors(vertices.embeddings)
        outputs = log_variance, mask, *vertices, left @ right.mT, network.dit(*inputs(config, 2))
    assert mask.shape == (2, config.vae.rows)
    sum(x.float().square().mean() for x in outputs).backward()
    for name, weight in network.named_parameters():
        assert weight.grad is not None and weight.grad.isfinite().all(), name


@each_bundle
@pytest.mark.parametrize(("precision", "limit"), [(torch.float16, 0.01), (torch.bfloat16, 0.03)])
def test_a_half_precision_step_stays_close_to_full(bundle, precision, limit):
    exact, half = (load_published(bundle, CPU, dtype) for dtype in (torch.float32, precision))
    latents, _, voxels, tokens, _ = inputs(exact.config)
    for seen in (None, tokens):
        wanted, found = (
            Sampler(network.dit, network.config).field(voxels, seen, None)(latents, 1)
            for network in (exact, half)
        )
        assert found.dtype == torch.float32
        assert 0 < relative_error(found, wanted) < limit


def test_full_size_sampling_never_reads_from_the_device():
    config = replace(read_published_config(PUBLISHED / "full-size/config.yaml"), steps=1)
    network = PaperNetwork.outline(config)
    network.allocate(torch.device("meta"), torch.float16)
    latents, _, voxels, tokens, _ = (x.to("meta") for x in inputs(config))
    result = Sampler(network.dit, config)(latents, voxels, tokens)
    assert (result.shape, result.dtype) == ((1, 4096, 64), torch.float32)


def test_padding_lies_on_the_surface_and_copies_a_near_corner():
    names = "verts_normal", "neighbor_points", "degree", "adjacency_matrix", "verts_mask"
    config = read_published_config(TINY_A / "config.yaml").vae
    config, mesh = replace(config, features=names, frequencies=0), box((1, 1, 1))
    vertices, faces = np.array(mesh.vertices), np.array(mesh.faces)
    normals, rng = vertex_normals(vertices, faces), np.random.default_rng(0)
    rows = mesh_features(vertices, normals, faces, config, rng).numpy()
    places, facing, links, adjacency, mask = np.split(rows, [3, 6, 37, 85], axis=1)
    assert mask.ravel().tolist() == [1] * 8 + [0] * 40
    assert np.allclose((places * facing)[8:].sum(axis=1), 0.5)
    source = np.linalg.norm(places[:, None] - vertices, axis=2).argmin(axis=1)
    assert np.array_equal(links, links[source])
    assert np.array_equal(adjacency, adjacency[np.ix_(source, source)])
    assert adjacency[:8, :8].sum() == 2 * 18

    small = replace(config, most_neighbours=3)
    for mesh, cause in ((lump(0), "642 vertices"), (box(), "edges, and this VAE takes 3")):
        with pytest.raises(MeshFlowError, match=cause):
            mesh_features(mesh.vertices, mesh.vertex_normals, mesh.faces, small, rng)


def test_flash_attention_is_used_only_where_safe_and_faster(monkeypatch):
    own, trial = F.scaled_dot_product_attention, randn(1, 2, 5, 8)

    def token_major(*tensors):
        return own(*(x.transpose(1, 2) for x in tensors)).transpose(1, 2)

    def slow(*tensors):
        time.sleep(0.01)
        return own(*tensors)

    def unsupported(*tensors):
        raise RuntimeError("only supports newer GPUs")

    monkeypatch.delitem(sys.modules, "bpy", raising=False)
    monkeypatch.setitem(sys.modules, "flash_attn", None)
    assert flash_attention() is None
    monkeypatch.setitem(sys.modules, "flash_attn", SimpleNamespace(flash_attn_func=token_major))
    flash = flash_attention()
    assert torch.allclose(flash(trial, trial, trial), own(trial, trial, trial))
    assert faster_of(slow, flash, trial) is flash
    assert faster_of(own, slow, trial) is faster_of(own, unsupported, trial) is own
    monkeypatch.setitem(sys.modules, "bpy", SimpleNamespace())
    assert flash_attention() is None


def test_the_benchmark_counts_a_full_size_step():
    report = run_python("benchmarks/published_speed.py", "--device", "cpu").stdout
    assert "no image: 5.63 TFLOP" in " ".join(report.split())
    assert "nothing skipped: 13.5 TFLOP" in " ".join(report.split())
