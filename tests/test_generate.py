"""The whole engine, through its public names."""

import numpy as np
import pytest
import torch
import trimesh
from scipy.spatial import KDTree

from meshflow_addon.engine import MeshFlowError, Shape

from shapes import (
    as_trimesh,
    assert_solid_like,
    assert_valid,
    box,
    lump,
    sample,
    torus,
)


def test_the_model_finds_the_corners_of_a_box_unasked(engine):
    truth = box()
    points, normals = sample(truth)
    mesh = engine.generate(points, normals=normals)
    assert_solid_like(mesh, truth, error=0.0003)
    assert len(mesh.vertices) == 8
    assert KDTree(mesh.vertices).query(truth.vertices)[0].max() < 0.01
    assert mesh.warnings == []


@pytest.mark.parametrize("seed", range(4))
def test_random_scans_give_solids_within_budget(engine, seed):
    rng = np.random.default_rng(seed)
    truth, budget = lump(seed), int(rng.integers(150, 600))
    points, _ = sample(truth, int(rng.integers(5000, 50000)))
    mesh = engine.generate(points + rng.normal(0, 0.002, points.shape), vertices=budget, seed=seed)
    assert_solid_like(mesh, truth)
    assert 0.3 * budget < len(mesh.vertices) <= budget
    assert np.allclose(np.linalg.norm(mesh.normals, axis=1), 1)
    assert (mesh.normals * as_trimesh(mesh).vertex_normals).sum(axis=1).mean() > 0.95


@pytest.mark.parametrize(("budget", "error"), [(20, 0.03), (900, 0.001), (2500, 0.0003)])
def test_budgets_far_from_the_shapes_natural_count(engine, budget, error):
    truth = lump(7, subdivisions=5)
    mesh = engine.generate(Shape(truth.vertices, faces=truth.faces), vertices=budget)
    assert_solid_like(mesh, truth, error)
    assert as_trimesh(mesh).is_watertight
    assert 0.8 * budget < len(mesh.vertices) <= budget


def test_a_hole_stays_a_hole_even_in_an_inside_out_mesh(engine):
    truth = torus()
    mesh = engine.generate(Shape(truth.vertices, faces=truth.faces[:, ::-1]), vertices=300)
    assert_solid_like(mesh, truth)
    assert as_trimesh(mesh).euler_number == 0


@pytest.mark.parametrize(("scale", "offset"), [(1e-5, 0), (3, [4e6, -5e5, 900])])
def test_the_result_is_in_the_sources_units_and_place(engine, scale, offset):
    truth = lump(2)
    points, normals = sample(truth, 3000)
    mesh = engine.generate(points * scale + offset, normals=normals, vertices=250)
    restored = trimesh.Trimesh((mesh.vertices - offset) / scale, mesh.faces, process=False)
    assert_solid_like(restored, truth)


def test_the_seed_alone_decides_the_mesh(engine):
    points, normals = sample(lump(3))
    points.flags.writeable = normals.flags.writeable = False
    state = torch.get_rng_state()
    first, other, again = (
        engine.generate(points, normals=normals, vertices=200, seed=seed) for seed in (5, 6, 5)
    )
    assert np.array_equal(first.vertices, again.vertices)
    assert np.array_equal(first.faces, again.faces)
    assert not np.array_equal(first.faces, other.faces)
    assert torch.equal(state, torch.get_rng_state())


def test_parts_that_do_not_fit_the_budget_are_reported(engine):
    parts = [box().apply_translation([0, 3 * i, 0]) for i in range(4)]
    truth = trimesh.util.concatenate(parts)
    mesh = engine.generate(Shape(truth.vertices, faces=truth.faces), vertices=8)
    assert_valid(mesh)
    assert len(mesh.vertices) <= 8
    assert "covers only" in mesh.warnings[0]


def test_progress_rises_to_one_and_can_cancel(engine):
    points, reports = sample(lump(4))[0], []
    engine.generate(points, vertices=20, progress=lambda done, stage: reports.append(done))
    assert reports == sorted(reports)
    assert (reports[0], reports[-1]) == (0, 1)

    def cancel(done, stage):
        if done > 0.2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        engine.generate(points, progress=cancel)


CLOUD = np.random.default_rng(0).normal(size=(500, 3))


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (np.empty((0, 3)), {}, "Too few points"),
        (np.ones((5000, 3)), {}, "this has 1"),
        (np.full((5000, 3), np.nan), {}, "this has 0"),
        (CLOUD[:, :1] * [1, 2, 3] + 7, {}, "on a line"),
        (CLOUD[:, :2], {}, r"\(n, 3\) array"),
        ("scan.ply", {}, r"\(n, 3\) array"),
        (np.broadcast_to(0.0, (30_000_000, 3)), {}, "the limit is"),
        (CLOUD, {"normals": CLOUD[:10]}, "10 normals for 500 points"),
        (CLOUD, {"vertices": 0}, "vertices must be"),
        (CLOUD, {"vertices": 10**6}, "vertices must be"),
        (CLOUD, {"vertices": 100.5}, "vertices must be"),
        (CLOUD, {"seed": -1}, "seed must be"),
        (Shape(np.zeros((3, 3)), faces=[[0, 1, 2]]), {}, "no area"),
        (Shape(np.diag([1, 1, np.inf]), faces=[[0, 1, 2]]), {}, "not finite"),
    ],
)
def test_bad_input_names_its_cause(engine, source, options, cause):
    with pytest.raises(MeshFlowError, match=cause):
        engine.generate(source, **options)
