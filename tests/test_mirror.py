import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from meshflow_addon.engine import MeshFlowError, Shape
from meshflow_addon.engine.finish.halves import doubled, halved
from meshflow_addon.engine.finish.mirror import Mirror
from meshflow_addon.engine.progress import ignore_progress

from shapes import (
    as_trimesh,
    assert_valid,
    border_count,
    box,
    lump,
    sample,
    sheet,
    surface_error,
    torus,
    tube,
)
from stages import fitting_of, rng, surface_of

NO_PAIRS = np.empty((0, 2), int)


def assert_symmetric(vertices, polygons, axis, centre=None):
    images = vertices.copy()
    twice = vertices[:, axis].min() + vertices[:, axis].max() if centre is None else 2 * centre
    images[:, axis] = twice - images[:, axis]
    gap, image = KDTree(vertices).query(images)
    assert gap.max() < 1e-9
    assert len(set(image)) == len(image), "unwelded vertices"
    assert {frozenset(p) for p in polygons} == {frozenset(image[p]) for p in polygons}


def mirrored(mesh, budget, axis="X"):
    fitting = fitting_of(mesh)
    mirror = Mirror.of(Shape(mesh.vertices, faces=mesh.faces), fitting, axis)
    half = mirror.half(fitting, budget, False, rng(), ignore_progress)
    return mirror.whole(half.surface, NO_PAIRS, fitting.target, rng())[0].surface


@pytest.mark.parametrize("seed", range(8))
def test_any_cut_of_a_solid_welds_to_a_solid(seed):
    solid = (lump(seed, 2) if seed % 2 else torus(12, 6)).apply_scale(6)
    on_plane = np.sort(solid.vertices[:, 0])[10 + 5 * seed]
    solid.apply_translation([0.002 * (seed // 2) - on_plane, 0, 0])
    whole = doubled(halved(surface_of(solid)), NO_PAIRS)[0]
    assert_valid(whole)
    assert border_count(whole) == 0


@pytest.mark.parametrize(("seed", "budget"), [*enumerate([8, 9, 15, 40, 41, 100])])
def test_any_budget_is_kept_and_mostly_used(seed, budget):
    solid = (lump(seed, 2) if seed % 2 else torus(16, 8)).apply_scale(4)
    whole = mirrored(solid, budget, "XYZ"[seed % 3])
    assert_valid(whole)
    assert_symmetric(whole.vertices, whole.faces, seed % 3, 0)
    assert border_count(whole) == 0 and as_trimesh(whole).volume > 0
    assert min(budget - 3, 0.9 * budget) <= len(whole.vertices) <= budget


def test_a_box_gains_only_one_loop():
    whole = mirrored(box((12, 8, 6)), 100)
    assert len(whole.vertices) == 12
    assert as_trimesh(whole).volume == pytest.approx(12 * 8 * 6, rel=1e-3)


@pytest.mark.parametrize("axis", "XZ")
@pytest.mark.parametrize("make", [tube, lambda: sheet(side=5)])
def test_open_shapes_keep_their_area_even_in_the_plane(make, axis):
    truth = make().apply_scale(6)
    whole = mirrored(truth, 60, axis)
    assert_valid(whole)
    assert_symmetric(whole.vertices, whole.faces, "XYZ".index(axis), 0)
    assert whole.areas.sum() == pytest.approx(truth.area, rel=0.05)


def test_a_scan_with_strays_is_mirrored_about_its_own_centre(engine):
    truth = torus().apply_translation([5, -3, 2])
    points = rng().normal(sample(truth)[0], 0.004)
    points[:20] = rng(1).uniform(5, 15, (20, 3))
    mesh = engine.generate(points, vertices=200, mirror="y", quads=True)
    assert_valid(mesh)
    assert_symmetric(mesh.vertices, mesh.polygons, 1)
    assert mesh.vertices[:, 1].mean() == pytest.approx(-3, abs=0.002)
    assert 180 <= len(mesh.vertices) <= 200 and border_count(mesh) == 0
    assert surface_error(mesh, truth) < 0.004 and not mesh.warnings


def test_a_lopsided_source_is_warned_of_and_measured_as_mirrored(engine):
    cone = trimesh.creation.cone(1, 2)
    mesh = engine.generate(Shape(cone.vertices, faces=cone.faces), vertices=100, mirror="Z")
    assert_symmetric(mesh.vertices, mesh.polygons, 2, centre=1)
    assert "not symmetric in Z" in mesh.warnings[0]
    assert mesh.coverage < 0.9 and mesh.error > 0.02


@pytest.mark.parametrize("mirror", ["", "XY", "W", 0, True])
def test_a_bad_axis_is_refused(engine, mirror):
    with pytest.raises(MeshFlowError, match="mirror must be"):
        engine.generate(sample(box())[0], mirror=mirror)
