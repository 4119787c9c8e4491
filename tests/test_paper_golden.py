"""Parity with the published implementation, on random weights.

MESHFLOW_GOLDEN may name another bundle with an expected.safetensors, to check in place of ours.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from bundles import TINY, needs_gpu
from safetensors.torch import load_file

from meshflow_addon.engine.generate.edges import positive_pairs, product_rows
from meshflow_addon.engine.generate.paper.features import mesh_features, vertex_normals
from meshflow_addon.engine.generate.paper.frame import Frame
from meshflow_addon.engine.generate.paper.published import load_published
from meshflow_addon.engine.generate.paper.rope import voxel_indices
from meshflow_addon.engine.generate.paper.sampler import Sampler
from meshflow_addon.engine.recover.paper_rule import cycle_faces

BUNDLES = [Path(named)] if (named := os.environ.get("MESHFLOW_GOLDEN")) else TINY
INPUTS = {
    *("mesh.verts", "mesh.faces", "dec.z", "dit.x", "dit.t", "sample.noise"),
    *("cond.points", "cond.image_tokens", "cond.num_verts"),
}


def mesh_results(network, given):
    vertices, faces = given["mesh.verts"].cpu().numpy(), given["mesh.faces"].cpu().numpy()
    vertices = Frame.around(vertices, "y", "y").to_model(vertices)
    stored = (given[name].cpu().numpy() for name in ("mesh.verts_normalized", "mesh.normals"))
    mean, log_variance = network.vae.encoder(given["enc.features"][None])
    return {
        "mesh.verts_normalized": vertices,
        "mesh.normals": vertex_normals(vertices, faces),
        "enc.features": mesh_features(*stored, faces, network.config.vae, np.random.default_rng(0)),
        "enc.mean": mean[0],
        "enc.logvar": log_variance[0],
    }


def decoder_results(network, given):
    rows, mask = (x[0] for x in network.vae.decoder(given["dec.z"][None]))
    every, kept = network.vae.decoder.vertices(rows), network.vae.decoder.vertices(rows[mask > 0])
    edges = positive_pairs(product_rows(*network.vae.edge_factors(kept.embeddings)))
    faces = cycle_faces(kept.positions.cpu().numpy(), kept.normals.cpu().numpy(), edges)
    return {
        "dec.mask": mask[:, None],
        "dec.verts": every.positions,
        "dec.normals": every.normals,
        "dec.edge_emb": every.embeddings,
        "dec.edges": edges,
        "dec.faces": faces[np.lexsort(faces.T[::-1])],
    }


def flow_results(network, given):
    config, points = network.config, given["cond.points"].cpu().numpy()
    points = torch.from_numpy(Frame.around(points, "y", "y").to_model(points))
    voxels, tokens = given["cond.voxels"][None], given["cond.image_tokens"][None]
    count = int(given["cond.num_verts"]) if "cond.num_verts" in given else None
    time = given["dit.t"].reshape(1)
    share = None if count is None else torch.full_like(time, count / config.vae.latents)
    results = {"cond.voxels": voxel_indices(points, config.voxels)}
    for name, seen in (("image", tokens), ("no_image", None)):
        results[f"dit.v_{name}"] = network.dit(given["dit.x"][None], time, voxels, seen, share)[0]
        for suffix, guidance in (("", 1), ("_cfg", config.guidance)):
            sampler = Sampler(network.dit, replace(config, guidance=guidance))
            latents = sampler(given["sample.noise"][None], voxels, seen, count)
            results[f"sample.{name}{suffix}"] = latents[0]
    latents = results["sample.no_image"] * config.latent_deviation + config.latent_mean
    rows = network.vae.decoder(latents[None])[0][0]
    results["sample.no_image_verts"] = network.vae.decoder.vertices(rows).positions
    return results | {"sample.sigmas": np.array(sampler.times)}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu, id="gpu")])
@pytest.mark.parametrize("bundle", BUNDLES, ids=lambda bundle: bundle.name)
@torch.inference_mode()
def test_every_golden_tensor(bundle, device):
    network = load_published(bundle, torch.device(device), torch.float32)
    expected = load_file(bundle / "expected.safetensors")
    given = {name: tensor.to(device) for name, tensor in expected.items()}
    results = {}
    for stage in (mesh_results, decoder_results, flow_results):
        results |= stage(network, given)
    assert results.keys() == expected.keys() - INPUTS
    for name, result in results.items():
        found, wanted = torch.as_tensor(result).cpu(), expected[name]
        assert found.shape == wanted.shape, name
        if wanted.is_floating_point():
            assert (found - wanted).abs().max() <= 1e-4 * max(1, wanted.abs().max()), name
        else:
            assert found.tolist() == wanted.tolist(), name
