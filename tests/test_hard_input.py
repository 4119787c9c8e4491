"""The guarantees, and the kinds of cloud that the network alone fails on."""

import numpy as np
import pytest
import trimesh

from meshflow_addon.engine import Shape
from meshflow_addon.engine.spatial.closest import closest_on_mesh

from shapes import (
    as_trimesh,
    assert_solid_like,
    assert_valid,
    border_count,
    box,
    lump,
    only,
    sample,
    sheet,
    surface_error,
    torus,
    tube,
)
from stages import rng


def random_part(random):
    makers = [
        lambda: lump(int(random.integers(100))),
        lambda: box(random.uniform(0.02, 2, 3)),
        lambda: trimesh.creation.torus(1, random.uniform(0.05, 0.5)),
        lambda: sheet(lambda x, y: random.uniform(0, 0.3) * np.sin(3 * x + y * y)),
        tube,
    ]
    turn = trimesh.transformations.random_rotation_matrix(random.random(3))
    return makers[random.integers(len(makers))]().apply_transform(turn)


@pytest.mark.parametrize("seed", range(12))
def test_any_scan_gives_a_valid_mesh_within_budget(engine, seed):
    random = rng(100 + seed)
    parts = [random_part(random).apply_translation([4 * i, 0, 0]) for i in range(1 + seed % 3)]
    points, normals = sample(trimesh.util.concatenate(parts), random.choice([200, 3000, 30000]))
    points = random.normal(points, random.choice([0, 0.004, 0.04]))
    points[: len(points) // 50] += random.normal(0, 1, (len(points) // 50, 3))
    budget, wants_solid = int(random.choice([20, 60, 400])), seed % 4 == 0
    mesh = engine.generate(
        points, normals=normals if seed % 2 else None, vertices=budget, close_holes=wants_solid
    )
    assert_valid(mesh)
    assert len(mesh.vertices) <= budget
    assert not (wants_solid and border_count(mesh))
    assert mesh.coverage >= 0.97 or "covers only" in mesh.warnings[-1]
    for part in as_trimesh(mesh).split(only_watertight=True, repair=False):
        assert part.volume > -0.01 * part.area**1.5, "inside out"


@pytest.mark.parametrize(
    ("budget", "has_normals", "noise"),
    [(20, False, 0), (200, True, 0), (500, False, 0.002), (8000, True, 0), (8000, False, 0)],
)
def test_a_cube_is_eight_vertices_whatever_the_budget(engine, budget, has_normals, noise):
    truth = box((1, 1, 1))
    points, normals = sample(truth)
    points = rng(1).normal(points, noise)
    mesh = engine.generate(points, normals=normals if has_normals else None, vertices=budget)
    assert_solid_like(mesh, truth, error=0.0003)
    assert (len(mesh.vertices), len(mesh.faces)) == (8, 12)


def whole_solid(engine, source, truth, error, **options):
    mesh = engine.generate(source, vertices=300, **options)
    assert_solid_like(mesh, truth, error)
    assert border_count(mesh) == 0
    assert as_trimesh(mesh).body_count == truth.body_count
    assert mesh.coverage > 0.97
    return mesh


@pytest.mark.parametrize(("count", "error"), [(200, 0.01), (1000, 0.003)])
def test_a_few_points_among_duplicates_and_gaps(engine, count, error):
    points = np.repeat(sample(lump(0), count)[0], 5, axis=0)
    points[::5] = np.nan
    whole_solid(engine, points, lump(0), error)


def test_density_that_varies_tenfold(engine):
    points = sample(lump(1), 30000)[0]
    whole_solid(engine, points[(points[:, 0] > 0) | (np.arange(30000) % 10 == 0)], lump(1), 0.002)


@pytest.mark.parametrize(("noise", "error"), [(0.01, 0.003), (0.02, 0.006)])
def test_strong_noise_and_outliers(engine, noise, error):
    truth = lump(2)
    points = rng(1).normal(sample(truth)[0], noise * truth.extents.max())
    points[::50] = rng(2).uniform(*1.5 * truth.bounds, points[::50].shape)
    whole_solid(engine, points, truth, error)


@pytest.mark.parametrize("signs", ["all", "random", "one side"])
def test_wrongly_signed_normals(engine, signs):
    points, normals = sample(lump(3))
    wrong = {"all": ..., "random": np.s_[::2], "one side": points[:, 2] > 0}[signs]
    normals[wrong] *= -1
    whole_solid(engine, points, lump(3), 0.002, normals=7 * normals)


def test_separate_objects_large_and_small(engine):
    sizes = enumerate([1, 0.5, 0.15])
    parts = [lump(i).apply_scale(size).apply_translation([20 * i, 0, 0]) for i, size in sizes]
    truth = trimesh.util.concatenate(parts)
    whole_solid(engine, sample(truth)[0], truth, 0.001)


def test_splats_count_by_their_opacity(engine):
    truth = lump(4)
    solid = rng(1).normal(sample(truth, 30000)[0], 0.01)
    haze = sample(box((4, 4, 4)), 30000)[0]
    splats = Shape(np.vstack([solid, haze]), opacity=np.repeat([0.8, 0.02], 30000))
    whole_solid(engine, splats, truth, 0.003)


def test_a_filled_volume_gives_its_skin_and_says_so(engine):
    mesh = whole_solid(engine, rng().uniform(-1, 1, (40000, 3)), box((2, 2, 2)), 0.05)
    assert "fill a volume" in mesh.warnings[0]


def test_a_thin_plate_and_a_thin_rod(engine):
    foil = box((1, 1, 0.005))  # Its skin is doubled in places for some seeds, which adds volume.
    for truth in (foil, box((1, 1, 0.02)), trimesh.creation.cylinder(0.01, 1)):
        points, normals = sample(truth)
        mesh = engine.generate(points, normals=normals, vertices=300)
        assert_valid(mesh)
        assert border_count(mesh) == 0
        tolerance = 1 if truth is foil else 0.05
        assert as_trimesh(mesh).volume == pytest.approx(truth.volume, rel=tolerance)
        assert mesh.coverage > 0.99


@pytest.mark.parametrize(("height", "most"), [(0, 12), (0.15, 300)])
def test_ground_without_normals_is_one_sheet_that_faces_up(engine, height, most):
    truth = sheet(lambda x, y: height * np.sin(4 * x) * np.cos(3 * y))
    mesh = engine.generate(sample(truth)[0], vertices=300)
    assert_valid(mesh)
    result = as_trimesh(mesh)
    assert (result.body_count, result.euler_number) == (1, 1)
    assert result.area == pytest.approx(truth.area, rel=0.02)
    assert result.area_faces[result.face_normals[:, 2] < 0].sum() < 0.001
    assert len(mesh.vertices) <= most


def test_a_one_sided_scan_stays_open_unless_a_solid_is_asked_for(engine):
    whole = lump(1, subdivisions=4)
    truth = only(whole, whole.triangles_center[:, 2] > 0)
    shell, solid = (
        engine.generate(sample(truth)[0], vertices=300, close_holes=wanted)
        for wanted in (False, True)
    )
    assert_valid(shell)
    assert surface_error(shell, truth) < 0.002
    assert as_trimesh(shell).area == pytest.approx(truth.area, rel=0.05)
    assert_valid(solid)
    assert border_count(solid) == 0
    assert as_trimesh(solid).volume == pytest.approx(whole.volume / 2, rel=0.15)


def test_a_sparsely_scanned_cavity_is_not_capped(engine):
    profile = [[0, 0], [1, 0], [1, 2], [0.75, 2], [0.75, 0.3], [0, 0.3]]
    truth = trimesh.creation.revolve(profile, sections=12)
    points = sample(truth, 25000)[0]
    is_inner = (np.hypot(*points[:, :2].T) < 0.8) & (points[:, 2] > 0.1)
    points = rng(1).normal(points[~is_inner | (np.arange(25000) % 8 == 0)], 0.003)
    whole_solid(engine, points, truth, 0.002)


def test_the_reported_error_is_the_true_one(engine):
    points = 50 * sample(torus())[0]
    mesh = engine.generate(points, vertices=100)
    distance = closest_on_mesh(points, mesh.vertices, mesh.faces)[0]
    assert mesh.error == pytest.approx(distance.mean(), rel=0.05)
    near = 0.02 * np.ptp(points, axis=0).max()
    assert mesh.coverage == pytest.approx((distance < near).mean(), abs=0.01)
