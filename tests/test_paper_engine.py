"""The paper family behind the Engine. Random weights make no shapes, so a decoder stands in."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from bundles import TINY, TINY_A, TINY_B, with_triangles
from PIL import Image
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from meshflow_addon.engine import Engine, MeshFlowError, Shape
from meshflow_addon.engine.cli import main
from meshflow_addon.engine.generate.paper import reference
from meshflow_addon.engine.generate.paper.vae import Vertices
from meshflow_addon.engine.generate.vision import Dino
from meshflow_addon.engine.generate.vision.config import DinoConfig
from meshflow_addon.engine.reconstruction import clean_mesh

from shapes import assert_solid_like, assert_valid, box, lump, sample

TRUTH = lump(0, subdivisions=2).apply_scale(7).apply_translation((100, -40, 3))
SOURCE = Shape(TRUTH.vertices, faces=TRUTH.faces)


def y_up(vectors):
    return np.asarray(vectors)[:, [0, 2, 1]] * [1, 1, -1]


def in_unit_ball(mesh):
    centred = mesh.vertices - mesh.bounds.mean(axis=0)
    return centred / np.linalg.norm(centred, axis=1).max()


class StandIn(torch.nn.Module):
    """Decodes any latents to a Z-up mesh, as a Y-up model would, and to some masked rows."""

    def __init__(self, mesh, scale, doubt):
        super().__init__()
        count, rng = len(mesh.vertices), np.random.default_rng(0)
        gaps = cdist(mesh.vertices, mesh.vertices) / mesh.edges_unique_length.mean()
        scores = -(gaps.clip(max=3) ** 2) / 3
        scores[tuple(mesh.edges.T)] = 1
        noise = rng.normal(0, doubt, scores.shape)
        # The embeddings' space-time distances are these, and the threshold is `scale`.
        distances = scale * (1 + scores + noise + noise.T) * (1 - np.eye(count))
        values, vectors = np.linalg.eigh(-distances / 2)
        halves = [vectors * np.sqrt((sign * values).clip(min=0)) for sign in (1, -1)]
        rows = np.hstack([y_up(in_unit_ball(mesh)), 0.8 * y_up(mesh.vertex_normals), *halves])
        self.rows = torch.tensor(np.vstack([rows, rng.normal(size=rows.shape)[:9]])).float()
        self.mask = count - 0.5 - torch.arange(len(self.rows))

    def forward(self, latents):
        return self.rows[None], self.mask[None]

    def vertices(self, rows):
        return Vertices(rows[:, :3], rows[:, 3:6], rows[:, 6:])


def engine_of(mesh=TRUTH, scale=1.0, doubt=0.0, bundle=TINY_A):
    """And a list that gathers what its sampler is asked."""
    engine, calls = Engine.load(bundle, "cpu"), []
    vae, field = engine.model.network.vae, engine.model.sampler.field
    vae.decoder, vae.config = StandIn(mesh, scale, doubt), replace(vae.config, edge_scale=1)
    del vae.threshold
    vae.threshold = scale
    engine.model.sampler.field = lambda *asked: calls.append(asked) or field(*asked)
    return engine, calls


def test_the_paper_rule_gives_the_decoded_mesh_in_the_sources_frame():
    engine, calls = engine_of()
    mesh = engine.generate(SOURCE, vertices=100, recovery="paper")
    assert np.allclose(mesh.vertices, TRUTH.vertices, atol=1e-4)
    assert np.allclose(mesh.normals, TRUTH.vertex_normals, atol=1e-4)
    assert set(map(frozenset, mesh.faces.tolist())) == set(map(frozenset, TRUTH.faces.tolist()))
    assert_solid_like(mesh, TRUTH)
    assert (mesh.coverage, mesh.error < 1e-3) == (1, True)
    assert "no budget" in mesh.warnings[0]
    centres = (calls[0][0][0].numpy() + 0.5) / 16 - 1
    surface = y_up(sample(trimesh.Trimesh(in_unit_ball(TRUTH), TRUTH.faces))[0])
    assert KDTree(surface).query(centres)[0].max() < 0.07

    turned = Shape(y_up(TRUTH.vertices), faces=TRUTH.faces)
    mesh = engine.generate(turned, up="y", recovery="paper")
    assert np.allclose(mesh.vertices, turned.points, atol=1e-4)
    assert torch.equal(calls[0][0], calls[1][0])


def test_the_default_recovery_mends_doubtful_edges_at_any_scale_of_scores():
    meshes = [engine_of(scale=k, doubt=0.3)[0].generate(SOURCE) for k in (1, 1e-12, 3e-3, 1e12)]
    assert_solid_like(meshes[0], TRUTH)
    for mesh in meshes[1:]:
        assert np.array_equal(mesh.faces, meshes[0].faces)
        assert np.allclose(mesh.vertices, meshes[0].vertices)
    with pytest.raises(AssertionError):
        assert_valid(engine_of(doubt=0.3)[0].generate(SOURCE, recovery="paper"))


@pytest.mark.parametrize(("truth", "points"), [(TRUTH, 16384), (TRUTH, 400), (box(), 5000)])
def test_a_bare_cloud_gets_a_solid_within_its_budget(truth, points):
    mesh = engine_of(truth)[0].generate(sample(truth, points)[0], vertices=80)
    assert len(mesh.vertices) <= 80
    assert_solid_like(mesh, truth, error=0.006)


@pytest.mark.parametrize(
    ("bundle", "has_positions", "budget", "count", "latents"),
    [
        (TINY_A, False, 30, None, 48),
        (TINY_B, True, None, None, 24),
        (TINY_B, True, 8, 12, 24),
        (TINY_B, True, 30, 30, 24),
        (TINY_B, True, 81, 48, 24),
        (TINY_B, False, 81, 81, 41),
    ],
)
def test_a_budget_reaches_the_models_that_take_one(bundle, has_positions, budget, count, latents):
    engine, calls = engine_of(bundle=bundle)
    model = engine.model
    model.network.dit.config = replace(model.config.dit, learns_positions=has_positions)
    model.config = replace(model.config, dit=model.network.dit.config)
    engine.generate(SOURCE, vertices=budget, recovery="paper")
    ((voxels, _, asked),) = calls
    assert (asked, voxels.shape[1]) == (count, latents)


@pytest.mark.parametrize("bundle", TINY, ids=lambda bundle: bundle.name)
def test_the_seed_governs_everything(bundle, tmp_path):
    state = torch.get_rng_state()
    engine = Engine.load(with_triangles(bundle, tmp_path / "copy"), "cpu")
    a, b, c = (engine.generate(SOURCE, seed=seed, recovery="paper") for seed in (0, 1, 0))
    assert np.array_equal(a.vertices, c.vertices)
    assert not np.array_equal(a.vertices, b.vertices)
    assert torch.equal(torch.get_rng_state(), state)


def test_no_vertices_and_damaged_weights_are_explained(tmp_path):
    engine = Engine.load(TINY_A, "cpu")
    engine.model.network.vae.decoder.mask_head[2].bias.fill_(-1e6)
    mesh = engine.generate(SOURCE, recovery="paper")
    assert (mesh.faces.shape, mesh.coverage, len(mesh.warnings)) == ((0, 3), 0, 1)
    with pytest.raises(MeshFlowError, match="no triangle"):
        mesh.save(tmp_path / "out.ply")
    for bias, cause in ((-1e6, "no surface"), (np.nan, "not finite")):
        engine.model.network.vae.decoder.mask_head[2].bias.fill_(bias)
        with pytest.raises(MeshFlowError, match=cause):
            engine.generate(sample(TRUTH, 3000)[0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"recovery": "best"}, "recovery must be"),
        ({"up": "x"}, "up must be"),
        ({"recovery": "paper", "close_holes": True}, "cannot close holes"),
        ({"image": np.zeros((9, 9, 3), np.uint8)}, "takes no reference image"),
        ({"image": "absent.png"}, "Cannot read"),
    ],
)
def test_bad_requests(engine, options, cause):
    with pytest.raises(MeshFlowError, match=cause):
        engine.generate(SOURCE, **options)


def test_the_bundled_model_has_the_paper_rule_too(engine):
    mesh = engine.generate(SOURCE, vertices=300, recovery="paper")
    assert mesh.coverage > 0.95
    assert np.array_equal(np.unique(mesh.faces), np.arange(len(mesh.vertices)))


@pytest.fixture
def dino_folders(monkeypatch):
    """Puts a random DINOv3 in place of the loader, and gathers the folders that were asked for."""
    dino, folders = Dino(DinoConfig(3, 16, 32, 1, 2, 16, 1e-5, (), 4, rope_base=100)), []
    generator = torch.Generator().manual_seed(0)
    for weight in dino.requires_grad_(False).parameters():
        weight.normal_(0, 0.3, generator=generator)
    monkeypatch.setattr(reference, "load_dino", lambda folder, *_: folders.append(folder) or dino)
    return folders


def test_a_reference_image_is_seen_over_white(tmp_path, monkeypatch, dino_folders):
    for variable in ("MESHFLOW_MODELS", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path))
    engine, calls = engine_of(bundle=shutil.copytree(TINY_A, tmp_path / "a"))
    clear, white = np.zeros((40, 60, 4), np.uint8), np.full((40, 60, 3), 255, np.uint8)
    with pytest.raises(MeshFlowError, match="meshflow download dinov3"):
        engine.generate(SOURCE, image=clear)
    (tmp_path / "a/dinov3").mkdir()
    for image in (clear, clear[..., :3], white):
        engine.generate(SOURCE, image=image, recovery="paper")
    clear, black, white = (tokens for _, tokens, _ in calls)
    assert dino_folders == [tmp_path / "a/dinov3"]
    assert clear.shape == (1, 5 + 4, 16)
    assert torch.equal(clear, white)
    assert not torch.allclose(clear, black)
    assert torch.allclose(clear.square().mean(-1), torch.ones(1), atol=1e-3)

    (shutil.copytree(TINY_B, tmp_path / "b") / "dinov3").mkdir()
    with pytest.raises(MeshFlowError, match="needs DINOv3 of width 20"):
        Engine.load(tmp_path / "b", "cpu").generate(SOURCE, image=np.zeros((9, 9), np.uint8))


def test_images_are_resized_and_cropped_as_pillow_would():
    pixels = np.random.default_rng(0).integers(0, 256, (70, 111, 3), np.uint8)
    red = Image.fromarray(pixels[..., 0].astype(np.float32) / 255)
    wanted = np.asarray(red.resize((50, 32), Image.Resampling.BICUBIC))[:, 9:41]
    assert np.allclose(reference.centre_square(pixels, 32)[0, 0], wanted, atol=1e-5)
    with pytest.raises(MeshFlowError, match="times as long"):
        reference.centre_square(pixels[:2], 32)


def test_the_command_passes_on_image_axis_and_recovery(tmp_path, capsys, dino_folders):
    bundle, source, output = tmp_path / "a", tmp_path / "in.obj", tmp_path / "out.obj"
    (with_triangles(TINY_A, bundle) / "dinov3").mkdir()
    box().export(source)
    Image.new("RGB", (40, 40), "red").save(image := tmp_path / "red.png")
    options = "--model", bundle, "--image", image, "--recovery", "paper", "--device", "cpu"
    assert main(list(map(str, ["generate", source, "-o", output, *options]))) == 0
    assert "non-commercial" in capsys.readouterr().err
    shape = Shape(box().vertices, faces=box().faces)
    wanted = Engine.load(bundle, "cpu").generate(shape, image=image, up="y", recovery="paper")
    assert np.allclose(trimesh.load_mesh(output, process=False).vertices, wanted.vertices)


def test_cleaning_welds_and_keeps_the_order():
    mesh = box()
    points = np.vstack([mesh.vertices, mesh.vertices, [[np.nan, 9, 9]]])
    faces = np.vstack([mesh.faces[:6], mesh.faces[6:] + 8, mesh.faces[:2, ::-1], [[0, 8, 1]]])
    vertices, faces = clean_mesh(Shape(points, faces=faces))
    assert np.array_equal(vertices, mesh.vertices)
    assert np.array_equal(faces, mesh.faces)


def test_reconstruction_measures_what_the_decoder_lost():
    truth = lump(0, subdivisions=1).apply_scale(3).apply_translation((5, 0, 1))
    engine, shape = engine_of(truth)[0], Shape(truth.vertices, faces=truth.faces)
    found = engine.reconstruct(shape)
    assert (found.edge_f1, found.vertex_error < 1e-5) == (1, True)
    assert_solid_like(found, truth)
    engine.model.network.vae.decoder.mask[0] = -1  # It has 5 of the 120 edges.
    assert engine.reconstruct(shape).edge_f1 == pytest.approx(2 * 115 / (120 + 115))
    with pytest.raises(MeshFlowError, match="has no faces"):
        engine.reconstruct(Shape(truth.vertices))


def test_the_reconstruct_command_serves_both_families(tmp_path, capsys):
    source, output = tmp_path / "in.stl", tmp_path / "out.ply"
    command = ["reconstruct", str(source), "-o", str(output), "--device", "cpu"]
    TRUTH.export(source)
    assert main(command) == 0
    assert float(capsys.readouterr().out.split("edge F1 ")[1][:6]) > 0.95
    result = trimesh.load_mesh(output, process=False)
    assert KDTree(TRUTH.vertices).query(result.vertices)[0].mean() < 0.002 * TRUTH.extents.max()
    assert main([*command, "--model", str(TINY_B)]) == 1
    assert "162 vertices, and this VAE takes 48" in capsys.readouterr().err
    lump(0, subdivisions=1).export(source)
    assert main([*command, "--model", str(with_triangles(TINY_B, tmp_path / "b"))]) == 0
    assert "vertex error" in capsys.readouterr().out
