from dataclasses import replace

import numpy as np
import pytest
import trimesh

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.finish.collapse import collapse_to_budget
from meshflow_addon.engine.finish.coverage import coverage
from meshflow_addon.engine.finish.fit import fit_to_cloud
from meshflow_addon.engine.finish.orient import orient_outward
from meshflow_addon.engine.finish.surface import Surface

from shapes import as_trimesh, assert_valid, box, lump, sample, surface_error, torus


def surface_of(*meshes):
    mesh = trimesh.util.concatenate(meshes)
    return Surface(np.array(mesh.vertices), np.array(mesh.vertex_normals), np.array(mesh.faces))


def inside_out(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1], process=False)


@pytest.mark.parametrize("seed", range(6))
def test_collapsing_meets_the_budget_and_keeps_the_topology(seed):
    truth = lump(seed, subdivisions=2) if seed % 2 else torus(20, 10)
    budget = int(np.random.default_rng(seed).integers(30, 150))
    surface = collapse_to_budget(surface_of(truth), budget)
    assert_valid(surface)
    assert len(surface.vertices) == budget
    assert as_trimesh(surface).is_watertight
    assert as_trimesh(surface).euler_number == truth.euler_number
    assert set(map(tuple, surface.vertices)) <= set(map(tuple, truth.vertices))


def test_collapsing_keeps_corners_and_borders():
    dense = box().subdivide().subdivide()
    tray = dense.submesh([dense.face_normals[:, 2] < 0.5], append=True)
    for truth in (dense, tray):
        surface = collapse_to_budget(surface_of(truth), 8)
        assert set(map(tuple, surface.vertices)) == set(map(tuple, box().vertices))
        assert as_trimesh(surface).area == pytest.approx(truth.area)


def test_an_impossible_budget_is_an_error():
    with pytest.raises(MeshFlowError, match="Raise the budget"):
        collapse_to_budget(surface_of(torus(12, 6)), 6)


@pytest.mark.parametrize("seed", range(4))
def test_the_fit_undoes_a_shake_despite_outliers(seed):
    rng, truth = np.random.default_rng(seed), lump(seed, subdivisions=2).apply_scale(9)
    points, normals = sample(truth)
    points[::50] += 0.6 * normals[::50]
    shaken = replace(surface_of(truth), vertices=rng.normal(np.array(truth.vertices), 0.15))
    fitted = fit_to_cloud(shaken, points, normals, rng)
    assert surface_error(fitted, truth) < surface_error(shaken, truth) / 8


def test_each_inverted_solid_is_turned_out():
    surface = orient_outward(surface_of(box(), inside_out(box().apply_translation([5, 0, 0]))))
    assert as_trimesh(surface).volume == pytest.approx(2 * box().volume)
    assert ((surface.normals * as_trimesh(surface).vertex_normals).sum(axis=1) > 0).all()


def test_cavities_and_sheets_keep_their_side():
    bowl = inside_out(lump(0))
    bowl = bowl.submesh([bowl.triangles_center[:, 2] < 0], append=True)
    for surface in (surface_of(box((4, 4, 4)), inside_out(box())), surface_of(bowl)):
        assert np.array_equal(orient_outward(surface).faces, surface.faces)


def test_coverage_sees_a_missing_part():
    first, second = box((12, 8, 6)), box((12, 8, 6)).apply_translation([30, 0, 0])
    points, rng = sample(first + second)[0], np.random.default_rng(0)
    assert coverage(surface_of(first, second), points, rng) == (1, 1)
    assert coverage(surface_of(first), points, rng) == pytest.approx((0.5, 0.5), abs=0.05)


def test_coverage_tells_a_hidden_part_from_a_lost_one():
    outer, inner = box((12, 12, 12)), box((6, 6, 6))
    covered = coverage(surface_of(outer), sample(outer + inner)[0], np.random.default_rng(0))
    assert covered == pytest.approx((0.8, 1), abs=0.03)
