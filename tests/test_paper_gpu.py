"""The paper family's CUDA paths. Needs neither Blender nor trimesh."""

import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from bundles import TINY, TINY_A, needs_gpu, randn, relative_error

from meshflow_addon.engine.generate.attention import LONG, attend
from meshflow_addon.engine.generate.paper.published import load_published
from meshflow_addon.engine.generate.paper.sampler import Sampler

pytestmark = needs_gpu
GPU = torch.device("cuda", 0)


def samplers(bundle, precision=torch.float16):
    """With and without a CUDA graph."""
    network = load_published(bundle, GPU, precision)
    config = replace(network.config, steps=4)
    return Sampler(network.dit, config), Sampler(network.dit, config, use_graph=False)


def request(config, seed, latents=None, tokens=0):
    latents = latents or config.vae.latents
    noise = randn(1, latents, config.channels, seed=seed).to(GPU)
    voxels = (8 * randn(1, latents, 3, seed=seed + 1).abs()).long().to(GPU)
    image = randn(1, tokens, config.dit.token_width, seed=seed + 2).to(GPU) if tokens else None
    return noise, voxels, image, 20 + seed


@pytest.mark.parametrize("precision", [torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize("bundle", TINY, ids=lambda bundle: bundle.name)
def test_the_gpu_graph_follows_new_clouds_images_and_counts(bundle, precision):
    graphed, eager = samplers(bundle, precision)
    requests = [request(eager.config, i, tokens=m) for i, m in enumerate((0, 0, 9, 9, 14, 0))]
    results = [graphed(*each) for each in requests]  # Later replays must not overwrite these.
    for result, each in zip(results, requests, strict=True):
        assert relative_error(result, eager(*each)) < 2e-3
    assert torch.equal(graphed(*requests[0]), results[0])


def test_the_gpu_graph_is_kept_for_a_shape_and_replaced_for_another():
    graphed, eager = samplers(TINY_A)
    graphs = []
    for seed, latents in enumerate((LONG, LONG, 100, LONG + 77)):
        each = request(eager.config, seed, latents, tokens=9)
        assert relative_error(graphed(*each), eager(*each)) < 2e-3
        graphs.append(graphed.step.recording[0])
    assert graphs[0] is graphs[1] is not graphs[2]


def test_the_gpu_samples_from_worker_threads_that_come_and_go():
    graphed, eager = samplers(TINY_A)
    each = request(eager.config, 0, LONG)
    wanted = eager(*each)
    for _ in range(2):
        with ThreadPoolExecutor(1) as worker:
            running = worker.submit(lambda: graphed(*each).cpu())
            while not running.done():  # Work on this thread must not spoil the other's recording.
                assert torch.ones(8, device=GPU).sum().item() == 8
            assert relative_error(running.result(), wanted) < 2e-3
    assert relative_error(graphed(*each), wanted) < 2e-3


def test_gpu_memory_is_freed_with_the_model():
    graphed = samplers(TINY_A)[0]
    graphed(*request(graphed.config, 0, 4 * LONG))
    gc.collect()
    before, buffers = torch.cuda.memory_allocated(), graphed.step.recording[1]
    held = sum(buffer.nbytes for buffer in buffers if buffer is not None)
    del graphed, buffers
    assert torch.cuda.memory_allocated() <= before - held


@torch.inference_mode()
def test_the_fastest_gpu_attention_is_right():
    q, k, v = randn(1, LONG, 3, 4, 96).to(GPU).permute(2, 0, 3, 1, 4)
    assert relative_error(attend(q.half(), k.half(), v.half()), attend(q, k, v)) < 3e-3
