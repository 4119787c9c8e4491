import numpy as np
import pytest
from scipy.spatial.distance import cdist

from meshflow_addon.engine import Shape
from meshflow_addon.engine.prepare.cloud import prepare_cloud
from meshflow_addon.engine.prepare.neighbours import nearest
from meshflow_addon.engine.spatial.closest import closest_on_mesh

from shapes import box, lump, sample, sheet


def prepare(*arrays, cells=256):
    return prepare_cloud(Shape(*arrays), cells, 16, np.random.default_rng(0))


def outwardness(cloud):
    """For shapes around the origin."""
    return (cloud.normals * cloud.to_source(cloud.points)).sum(axis=1)


@pytest.mark.parametrize("seed", range(5))
def test_a_cell_has_unit_area_whatever_the_input(seed):
    truth = lump(seed).apply_scale(10.0 ** (seed - 2))
    for arrays in (sample(truth, 1500), sample(truth, 30000), (truth.vertices, None, truth.faces)):
        cloud = prepare(*arrays)
        assert cloud.points.shape == cloud.normals.shape
        assert len(cloud.points) == pytest.approx(4096, rel=0.1)
        assert 256 * cloud.spacing**2 == pytest.approx(truth.area, rel=0.15)
        assert cloud.warnings == ()


@pytest.mark.parametrize("count", [3, 500])
def test_each_points_own_neighbours_match_brute_force(count):
    points = np.random.default_rng(count).normal(size=(count, 3))
    distance, near = nearest(points, 5)
    assert np.array_equal(near, cdist(points, points).argsort(axis=1)[:, :5])
    assert np.allclose(distance, np.sort(cdist(points, points))[:, :5])


def test_duplicates_and_gaps_are_dropped():
    points = np.repeat(sample(lump(0), 4096)[0], 20, axis=0)
    points[::20] = np.nan
    cloud = prepare(points)
    assert len(np.unique(cloud.points, axis=0)) == len(cloud.points) > 4000
    assert "4,096 of the points" in cloud.warnings[0]


@pytest.mark.parametrize("factor", [-1, 30, -0.01])
def test_flipped_scaled_and_missing_normals_are_mended(factor):
    points, normals = sample(lump(0))
    normals[::100], normals[1::100] = 0, np.nan
    cloud = prepare(points, normals * factor)
    assert np.allclose(np.linalg.norm(cloud.normals, axis=1), 1)
    assert (outwardness(cloud) > 0).all()


def test_useless_normals_are_left_to_the_model():
    points, normals = sample(lump(0))
    rng = np.random.default_rng(0)
    for useless in (normals * rng.choice([-1, 1], (len(points), 1)), rng.random(points.shape)):
        cloud = prepare(points, useless)
        assert cloud.normals is None
        assert "normals" in cloud.warnings[0]
    assert prepare(points, 0 * normals).warnings == ()


def test_both_sides_of_a_thin_wall_keep_their_normals():
    assert (outwardness(prepare(*sample(box((2, 2, 0.002))))) > 0).all()


def test_a_scan_with_a_stray_face_is_still_a_scan():
    truth = lump(0)
    cloud = prepare(sample(truth)[0], None, [[0, 1, 2]])
    assert 256 * cloud.spacing**2 == pytest.approx(truth.area, rel=0.15)
    assert "faces were ignored" in cloud.warnings[0]


def distances(cloud, truth):
    return closest_on_mesh(cloud.to_source(cloud.points), truth.vertices, truth.faces)[0]


@pytest.mark.parametrize("count", [6_000, 100_000])
def test_uneven_density_is_evened(count):
    points = sample(sheet(), count)[0]
    points = points[(points[:, 0] > 0) | (np.arange(count) % 10 == 0)]
    cloud = prepare(points)
    assert (cloud.to_source(cloud.points)[:, 0] < 0).mean() == pytest.approx(0.5, abs=0.15)
    assert cloud.warnings == ()


@pytest.mark.parametrize("seed", range(3))
def test_strays_are_dropped_and_reported(seed):
    truth = lump(seed)
    points = sample(truth, 4096)[0]
    points[:80] = np.random.default_rng(seed).uniform(-2, 2, (80, 3))
    cloud = prepare(points)
    assert (distances(cloud, truth) > 0.3).sum() == 0
    assert cloud.is_measured.sum() > 3950
    assert "strays" in cloud.warnings[0]


@pytest.mark.parametrize("noise", [0.002, 0.006])
def test_mild_noise_is_measured(noise):
    points = sample(lump(0, subdivisions=4))[0]
    cloud = prepare(np.random.default_rng(1).normal(points, noise), cells=1024)
    assert cloud.noise * cloud.spacing == pytest.approx(noise, rel=0.2)


def test_strong_noise_is_smoothed():
    truth = lump(0)
    cloud = prepare(np.random.default_rng(1).normal(sample(truth)[0], 0.05), cells=1024)
    assert distances(cloud, truth).mean() < 0.05 / 4


@pytest.mark.parametrize("has_normals", [True, False])
def test_new_points_follow_curves_and_creases(has_normals):
    for truth, error in ((box(), 0.003), (lump(0, subdivisions=4), 0.002)):
        points, normals = sample(truth, 1000)
        cloud = prepare(points, normals if has_normals else None)
        assert cloud.is_measured.mean() < 0.3
        assert distances(cloud, truth).mean() < error
