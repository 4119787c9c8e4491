import numpy as np
import pytest

from meshflow_addon.engine import Shape
from meshflow_addon.engine.prepare.cloud import prepare_cloud

from shapes import box, lump, sample


def prepare(*arrays):
    return prepare_cloud(Shape(*arrays), 256, 16, np.random.default_rng(0))


def outwardness(cloud):
    """For shapes around the origin."""
    return (cloud.normals * cloud.to_source(cloud.points)).sum(axis=1)


@pytest.mark.parametrize("seed", range(5))
def test_a_cell_has_unit_area_whatever_the_input(seed):
    truth = lump(seed).apply_scale(10.0 ** (seed - 2))
    for arrays in (sample(truth, 1500), sample(truth, 30000), (truth.vertices, None, truth.faces)):
        cloud = prepare(*arrays)
        assert cloud.points.shape == cloud.normals.shape == (4096, 3)
        assert 256 * cloud.spacing**2 == pytest.approx(truth.area, rel=0.15)
        assert cloud.warnings == ()


def test_duplicates_and_gaps_are_dropped():
    points = np.repeat(sample(lump(0), 4096)[0], 20, axis=0)
    points[::20] = np.nan
    cloud = prepare(points)
    assert len(np.unique(cloud.points, axis=0)) == 4096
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
