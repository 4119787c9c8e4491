from dataclasses import replace

import numpy as np
import pytest
import trimesh

from meshflow_addon.engine.finish.fit import fit_vertices
from meshflow_addon.engine.finish.fitting import match, rematch
from meshflow_addon.engine.finish.flip import flip_edges
from meshflow_addon.engine.finish.normals import with_true_normals
from meshflow_addon.engine.finish.orient import facing_out, inside_out
from meshflow_addon.engine.finish.quality import assess
from meshflow_addon.engine.finish.refine import refine
from meshflow_addon.engine.finish.simplify import simplify
from meshflow_addon.engine.finish.split import split_edges
from meshflow_addon.engine.finish.untangle import untangle
from meshflow_addon.engine.progress import ignore_progress
from meshflow_addon.engine.spatial.closest import closest_on_mesh

from shapes import (
    as_trimesh,
    assert_valid,
    border_count,
    box,
    lump,
    only,
    sheet,
    surface_error,
    torus,
)
from stages import fitting_of, moved, rng, surface_of, target_of


def inverted(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1], process=False)


def simplified(mesh, budget):
    fitting = fitting_of(mesh)
    return simplify(fitting, budget, fitting.vertex_cost, rng())[0]


@pytest.mark.parametrize("seed", range(6))
def test_collapsing_meets_the_budget_and_keeps_the_topology(seed):
    truth = (lump(seed, subdivisions=2) if seed % 2 else torus(20, 10)).apply_scale(7)
    budget = int(rng(seed).integers(30, 150))
    fitting = simplified(truth, budget)
    assert_valid(fitting.surface)
    assert len(fitting.surface.vertices) == budget
    assert border_count(fitting.surface) == 0
    assert as_trimesh(fitting.surface).euler_number == truth.euler_number

    exact = closest_on_mesh(fitting.target.points, fitting.surface.vertices, fitting.surface.faces)
    assert np.isclose(fitting.distance, exact[0]).mean() > 0.98, "points lost their faces"


def test_vertices_that_add_no_shape_go_whatever_the_budget():
    dense = box((12, 8, 6)).subdivide().subdivide()
    for truth in (dense, only(dense, dense.face_normals[:, 2] < 0.5)):
        surface = simplified(truth, 1000).surface
        assert len(surface.vertices) == 8
        assert as_trimesh(surface).area == pytest.approx(truth.area, rel=1e-3)


def test_handles_and_parts_are_given_up_for_a_tiny_budget():
    rings = [torus(12, 6).apply_scale(3).apply_translation([10 * i, 0, 0]) for i in range(4)]
    surface = simplified(trimesh.util.concatenate(rings), 12).surface
    assert_valid(surface)
    assert len(surface.vertices) <= 12
    assert border_count(surface) == 0


@pytest.mark.parametrize("seed", range(4))
def test_the_fit_undoes_a_shake_despite_outliers(seed):
    truth = lump(seed, subdivisions=2).apply_scale(9)
    shaken = moved(truth, rng(seed).normal(np.array(truth.vertices), 0.15))
    target = target_of(truth)
    target.cloud.points[::50] += 0.6 * target.normals[::50]
    fitting = match(surface_of(shaken), target, rng())
    for _ in range(5):
        fitting = fit_vertices(fitting)
    assert surface_error(fitting.surface, truth) < surface_error(shaken, truth) / 8


def test_points_find_their_faces_after_a_small_edit():
    truth = lump(0, subdivisions=2).apply_scale(9)
    fitting = fitting_of(truth, noise=0.02)
    vertices = fitting.surface.vertices.copy()
    vertices[::60] += 0.4
    after = fitting.edited(fitting.surface.with_vertices(vertices))
    points = fitting.target.points
    assert (
        np.isclose(after.distance, closest_on_mesh(points, vertices, truth.faces)[0]).mean() > 0.995
    )
    gaps = np.linalg.norm(points - after.spots(np.arange(len(points))), axis=1)
    assert gaps == pytest.approx(after.distance)


def test_points_on_the_wrong_side_of_a_wall_are_searched_for_again():
    truth = box((12, 12, 0.2))
    fitting = fitting_of(truth)
    top = np.full_like(fitting.face, truth.face_normals[:, 2].argmax())
    wrong = replace(fitting, face=top, heights=fitting.target.points[:, 2] - 0.1)
    assert (rematch(wrong, rng()).distance < 1e-9).mean() > 0.99


def test_a_flip_restores_a_crease():
    corners = [[-5, 0, 2], [5, 0, 2], [0, 6, 0], [0, -6, 0]]
    roof = trimesh.Trimesh(corners, [[0, 1, 2], [1, 0, 3]], process=False)
    valley = trimesh.Trimesh(corners, [[0, 3, 2], [1, 2, 3]], process=False)
    flipped = flip_edges(fitting_of(valley, roof))
    assert flipped.distance.max() < 1e-9
    assert flip_edges(flipped) is flipped


def test_splits_go_where_the_mesh_misses():
    truth = sheet(lambda x, y: 0.1 * np.exp(-30 * ((x - 0.5) ** 2 + y**2))).apply_scale(12)
    before = fitting_of(sheet(side=3).apply_scale(12), truth)
    after = split_edges(before, 0.1, 1)
    assert_valid(after.surface)
    assert after.surface.vertices[-1, :2] == pytest.approx([6, 0], abs=1)
    assert after.surface.vertices[-1, 2] > 0


def test_noise_is_not_taken_for_shape():
    truth = box((12, 8, 6))
    dense = surface_of(truth.subdivide().subdivide().subdivide())
    surface = refine(dense, target_of(truth, noise=0.03), 500, rng(), ignore_progress).surface
    assert len(surface.vertices) == 8


def test_a_hidden_layer_does_not_dent_the_surface():
    outer, inner = box((12, 12, 12)), box((11.5, 6, 6))
    fitting = refine(surface_of(outer), target_of(outer + inner), 100, rng(), ignore_progress)
    assert surface_error(fitting.surface, outer) < 0.001


def test_a_wall_that_crosses_itself_is_untangled():
    truth = box((12, 12, 0.2)).subdivide().subdivide()
    vertices = np.array(truth.vertices)
    vertices[np.linalg.norm(vertices - [0, 0, 0.1], axis=1).argmin(), 2] = -0.2
    fitting = fitting_of(moved(truth, vertices), truth, noise=0.02)
    assert len(fitting.surface.crossings)
    parted = untangle(fitting, rng()).surface
    assert_valid(parted)
    assert not len(parted.crossings)


def test_parts_that_really_overlap_are_left():
    truth = box((12, 8, 6)) + box((4, 4, 12)).apply_translation([1, 0.5, 0])
    assert untangle(fitting_of(truth), rng()).distance.mean() < 0.01


def test_each_inverted_solid_is_turned_out():
    ring, bead = torus(), box((0.3, 0.3, 0.3))  # The bead is in the ring's bounds, not inside it.
    surface = with_true_normals(
        facing_out(fitting_of((ring + inverted(bead)).apply_scale(9))).surface
    )
    assert as_trimesh(surface).volume == pytest.approx(9**3 * (ring.volume + bead.volume))
    assert ((surface.normals * as_trimesh(surface).vertex_normals).sum(axis=1) > 0).all()


def test_cavities_and_sheets_keep_their_side():
    hollow, ceiling = surface_of(box((4, 4, 4)), inverted(box())), surface_of(inverted(sheet()))
    for surface in (hollow, ceiling):
        assert not inside_out(surface, False).any()
    assert inside_out(ceiling, True).all()


def test_missing_parts_are_reported():
    first = box((12, 8, 6))
    whole = assess(fitting_of(first), 0, rng())
    assert (whole.coverage, whole.warnings()) == (1, [])

    half = assess(fitting_of(first, first + first.copy().apply_translation([30, 0, 0])), 0, rng())
    assert half.coverage == pytest.approx(0.5, abs=0.05)
    assert "covers only" in half.warnings()[0]

    speck = box((0.5, 0.5, 0.5)).apply_translation([10, 0, 0])
    assert "small part" in assess(fitting_of(first, first + speck), 0, rng()).warnings()[0]


def test_a_hidden_part_is_not_a_lost_one():
    outer, inner = box((12, 12, 12)), box((6, 6, 6))
    quality = assess(fitting_of(outer, outer + inner), 0, rng())
    assert quality.is_whole
    assert quality.error < 0.01
