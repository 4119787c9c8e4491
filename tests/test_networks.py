import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from meshflow_addon.engine import Engine, Shape
from meshflow_addon.engine.generate.anchored.model import AnchoredModel
from meshflow_addon.engine.generate.anchored.network import AnchoredNetwork
from meshflow_addon.engine.generate.anchored.pairs import Pairs
from meshflow_addon.engine.generate.anchored.slots import (
    Slots,
    farthest_points,
    place_slots,
    view_from,
)
from meshflow_addon.engine.generate.attention import Rotary, attend
from meshflow_addon.engine.generate.flow import integrate
from meshflow_addon.engine.generate.folder import BUNDLED, load_model
from meshflow_addon.engine.generate.windows import FEWEST_TOKENS, Windows
from meshflow_addon.engine.prepare.cloud import prepare_cloud

from shapes import assert_solid_like, lump, sample


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def test_a_straight_flow_arrives_exactly():
    data, steps = torch.tensor([1.0, -2.0]), []
    result = integrate(lambda x, t: (x - data) / t, randn(2), [1, 0.7, 0.2, 0], steps.append)
    assert torch.allclose(result, data, atol=1e-5)
    assert steps == [1, 2, 3]


def test_rotary_products_depend_only_on_the_difference_of_angles():
    q, k, (a, b, shift) = randn(8), randn(1, 8)[0], randn(3, 4)
    product = float(Rotary(a)(q) @ Rotary(b)(k))
    assert float(Rotary(a + shift)(q) @ Rotary(b + shift)(k)) == pytest.approx(product, abs=1e-5)
    assert product != pytest.approx(float(q @ k), abs=1e-2)


@pytest.mark.parametrize(("queries", "keys"), [(1100, 1100), (1100, 2100), (40, 7)])
@pytest.mark.parametrize("offset", [None, 0, 200, -200])  # The last two overflow and vanish.
def test_bf16_attention_agrees_with_the_fused_kernel(queries, keys, offset):
    q, (k, v) = randn(2, queries, 2, 16).transpose(1, 2), randn(2, 2, keys, 2, 16).transpose(2, 3)
    bias = None if offset is None else offset + torch.arange(keys) % 3.0
    result = attend(q.bfloat16(), k.bfloat16(), v.bfloat16(), bias).float()
    exact = attend(q, k, v, bias)
    assert (result - exact).norm() / exact.norm() < (0.5 if offset else 0.02)


def test_a_window_weighs_the_tokens_that_it_skips():
    places = 20 * torch.rand(1, 3000, 3, generator=torch.Generator().manual_seed(0))
    windows, level = Windows(places), torch.zeros(1, 3000, 1, 3)
    means = windows.attend(level, level, places[:, :, None])[0, windows.queries[0, :, 0], 0]
    assert torch.allclose(means, places[0, windows.nearby[0]].mean(1), atol=0.8)


@pytest.mark.parametrize("count", [FEWEST_TOKENS + 1, 3000])
def test_windows_agree_with_full_attention_where_that_is_local(count):
    places = 20 * torch.rand(2, count, 3, generator=torch.Generator().manual_seed(0))
    places[..., 2] = 0
    # With these, q·k falls with the squared distance, plus a constant for each query.
    q = 8 * torch.cat([4 * places, torch.full((2, count, 1), -2)], -1)[:, :, None]
    k = torch.cat([places, places.square().sum(-1, keepdim=True)], -1)[:, :, None]
    v = randn(2, count, 1, 4)
    full = attend(*(x.transpose(1, 2) for x in (q, k, v))).transpose(1, 2)
    assert (Windows(places).attend(q, k, v) - full).norm() < 0.05 * full.norm()


@torch.inference_mode()
def test_a_large_meshs_partners_are_the_best_of_all_pairs(engine):
    head, count = engine.model.network.vae.edge_head, FEWEST_TOKENS + 77
    vertices = (randn(1, count, 3) * torch.tensor([30, 5, 5])).to(head.falloff.device)
    features = vertices.new_zeros(1, count, 256)  # So that only their offsets matter
    partners, logits = Pairs(head, features, vertices).best()
    every = head.logits(*head.factors(features, vertices), vertices, vertices)[0].cpu().numpy()
    assert np.allclose(np.take_along_axis(every, partners, axis=1), logits, atol=1e-3)
    assert (partners == every.argmax(axis=1)[:, None]).any(axis=1).mean() > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_each_slot_is_the_farthest_from_those_before(seed):
    features = np.random.default_rng(seed).normal(size=(300, 6)) * [1, 10**seed, 1, 1, 1, 1]
    chosen = farthest_points(features, 40, first=seed)
    assert chosen[0] == seed
    for count in range(1, 40):
        assert cdist(features, features[chosen[:count]]).min(axis=1).argmax() == chosen[count]


@pytest.mark.parametrize(("precision", "limit"), [(torch.float16, 0.01), (torch.bfloat16, 0.05)])
@torch.inference_mode()
def test_half_precision_stays_close_to_full(precision, limit):
    inputs = randn(1, 48, 12), torch.tensor([0.5]), randn(1, 48, 256), randn(1, 48, 3)
    exact, half = (
        load_model(BUNDLED, torch.device("cpu"), dtype).network.flow(*inputs, torch.tensor([20]))
        for dtype in (torch.float32, precision)
    )
    assert 0 < (half - exact).norm() / exact.norm() < limit


@pytest.mark.parametrize("slots", [100, 2000])
def test_sampling_never_reads_from_the_device(engine, slots):
    # Meta tensors have no values, so anything that would make the host wait for a GPU raises.
    with torch.device("meta"):
        network = AnchoredNetwork(engine.model.config)
        inputs = [torch.empty(1, slots, width) for width in (12, 256, 3)]
    network.place(torch.device("meta"), torch.float16)
    latents = AnchoredModel(engine.model.config, network).sample(*inputs, 50, lambda step: None)
    assert (latents.shape, latents.dtype) == ((1, slots, 12), torch.float32)


@pytest.mark.parametrize(("budget", "steps"), [(8, 2), (30, 3), (None, 3)])
@torch.inference_mode()
def test_only_a_sparse_request_saves_a_step(engine, budget, steps):
    inputs, taken = (randn(1, 48, width).to(engine.model.device) for width in (12, 256, 3)), []
    engine.model.sample(*inputs, budget, taken.append)
    assert len(taken) == steps


@torch.inference_mode()
def test_the_vae_reconstructs_a_mesh():
    model, truth = load_model(BUNDLED, torch.device("cpu"), torch.float32), lump(0, subdivisions=2)
    shape = Shape(truth.vertices, faces=truth.faces)
    cloud = prepare_cloud(shape, *model.cloud_size(None), np.random.default_rng(0))
    slots = place_slots(cloud, model.config)
    vertices = (truth.vertices - cloud.origin) / cloud.spacing
    taken = linear_sum_assignment(cdist(vertices, cloud.points[slots.anchors], "sqeuclidean"))[1]
    order = np.append(taken, np.setdiff1d(np.arange(len(slots.anchors)), taken))
    view = view_from(Slots(slots.anchors[order], slots.patches[order]), cloud)
    vertices, anchors, patches = (
        torch.tensor(array, dtype=torch.float32)[None]
        for array in (vertices - view.centre, view.anchors, view.patches)
    )

    vae, count = model.network.vae, len(taken)
    latents = vae.encode(vertices, torch.tensor(np.array(truth.edges_unique))[None], anchors)
    context = model.network.cloud_encoder(patches, anchors)
    decoded = vae.decoder(latents, context, anchors, torch.zeros(1))
    pairs = Pairs(vae.edge_head, decoded.features[:, :count], vertices).positive()
    found = {tuple(pair) for pair in pairs.tolist()}
    wanted = {tuple(sorted(pair)) for pair in truth.edges_unique.tolist()}
    assert 2 * len(found & wanted) / (len(found) + len(wanted)) > 0.97
    assert (decoded.vertices[:, :count] - vertices).norm(dim=-1).mean() < 0.02


@pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a GPU"
)
def test_the_gpu_is_the_default_and_repeats_itself():
    engine, truth = Engine.load(), lump(0)
    first, second = (engine.generate(sample(truth)[0], vertices=300) for _ in range(2))
    assert "fp16" in engine.device
    assert_solid_like(first, truth)
    assert np.array_equal(first.vertices, second.vertices)
