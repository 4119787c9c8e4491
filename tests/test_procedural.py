from functools import cache

import numpy as np
import pytest
from scipy.spatial import KDTree

from meshflow_addon.engine.geometry import dot, face_areas, face_cross, length
from meshflow_addon.engine.measure.topology import count_topology
from meshflow_addon.engine.spatial.closest import closest_on_mesh
from meshflow_addon.engine.training.procedural import (
    KINDS,
    creatures,
    draw_of_kind,
    draw_subject,
    forms,
    machined,
    rough,
    thin,
)
from meshflow_addon.engine.training.procedural.patches import Patches
from meshflow_addon.engine.training.procedural.quads import MIRROR, split_quads
from meshflow_addon.engine.training.procedural.sculpt import brush_strokes

BUDGETS = [80, 80, 160, 320, 320, 320, 640, 640, 640, 1280, 2560]
each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)


@cache
def subjects(kind):
    rng = np.random.default_rng(0)
    return [draw_of_kind(rng, kind, budget) for budget in BUDGETS]


def volume(vertices, faces):
    return dot(vertices[faces[:, 0]], face_cross(vertices, faces)).sum() / 6


@each_kind
def test_targets_rise_within_the_budget(kind):
    for budget, (_, targets) in zip(BUDGETS, subjects(kind), strict=True):
        counts = np.array([len(target.vertices) for target in targets])
        assert 1 <= len(counts) <= 4
        assert counts[0] >= 8 and counts[-1] <= budget
        assert (counts[1:] > 1.4 * counts[:-1]).all()


@each_kind
def test_surfaces_are_centred_and_of_size_two(kind):
    for budget, (surface, _) in zip(BUDGETS, subjects(kind), strict=True):
        low, high = surface.vertices.min(axis=0), surface.vertices.max(axis=0)
        assert low == pytest.approx(-high) and high.max() == pytest.approx(1)
        assert len(surface.faces) <= max(8200, 6 * budget)


@each_kind
def test_meshes_are_manifold_outward_and_seldom_crossed(kind):
    crossed = 0
    for number, (surface, targets) in enumerate(subjects(kind)):
        meshes = [*targets, surface] if number < 2 else targets
        counts = [count_topology(*mesh) for mesh in meshes]
        for mesh, count in zip(meshes, counts, strict=True):
            assert count.parts == 1
            assert not (count.non_manifold_edges or count.non_manifold_vertices)
            assert not (count.miswound_edges or count.degenerate_faces or count.loose_vertices)
            assert volume(*mesh) > 0 if count.watertight else kind is thin and count.holes == 1
        crossed += any(count.crossing_faces for count in counts)
    assert crossed <= 1


@each_kind
def test_targets_lie_on_the_surface_and_cover_it(kind):
    for surface, targets in subjects(kind)[::2]:
        for target in targets:
            gaps = closest_on_mesh(target.vertices[:200], *surface)[0]
            # Decimating, and dropping a bevel, leave corners proud of the surface.
            assert gaps.max() < (0.3 if kind in (rough, machined) else 0.015)
        assert 0.7 < face_areas(*targets[-1]).sum() / face_areas(*surface).sum() < 1.2


def test_hard_targets_have_no_needless_vertices():
    rng = np.random.default_rng(2)
    for _ in range(40):
        for vertices, faces in draw_of_kind(rng, machined, 320).targets:
            normals = face_cross(vertices, faces)
            planes = np.round(normals / length(normals)[:, None], 5) + 0.0
            corners = np.column_stack([faces.ravel(), np.repeat(planes, 3, axis=0)])
            assert np.bincount(np.unique(corners, axis=0)[:, 0].astype(int)).min() >= 3


@pytest.mark.parametrize(
    "model",
    [
        *(creatures.beast, creatures.person, creatures.bird, creatures.fish),
        *(forms.blob, forms.fruit, forms.pot, forms.blocks),
    ],
)
def test_unposed_cages_stay_symmetric_when_cut_and_sculpted(model, monkeypatch):
    monkeypatch.setattr(creatures, "POSED_SHARE", 0)
    rng = np.random.default_rng(1)
    for _ in range(6):
        cage = model(rng, 640)
        patches = Patches(cage.vertices, cage.quads)
        cuts = np.ceil(patches.widths * 2.3).astype(int)
        vertices, quads = patches.cut(cuts)
        assert len(vertices) == patches.vertex_counts(cuts)
        assert np.mean(np.bincount(quads.ravel()) == 4) > 0.8
        vertices = brush_strokes(rng, vertices, quads)(vertices)
        assert KDTree(vertices).query(vertices * MIRROR)[0].max() < 1e-6


def test_patches_reach_the_catmull_clark_limit_of_a_cube():
    cube = forms.ball((1, 1, 1), roundness=0)
    patches = Patches(cube.vertices, cube.quads)
    assert patches.cut(np.ones(3, int))[0] == pytest.approx(cube.vertices / 2)


def test_quads_are_cut_along_the_shorter_diagonal():
    kite = np.array([[-2.0, 0, 0], [0, -1, 0], [2, 0, 0], [0, 1, 0]])
    for turn in range(4):
        faces = split_quads(kite, np.roll(np.arange(4), turn)[None]).faces
        assert set(faces[0]) & set(faces[1]) == {1, 3}


def test_a_seed_repeats_its_subject():
    for seed in range(30):
        one, other = (draw_subject(np.random.default_rng(seed), 320) for _ in range(2))
        for a, b in zip([one.surface, *one.targets], [other.surface, *other.targets], strict=True):
            assert np.array_equal(a.vertices, b.vertices) and np.array_equal(a.faces, b.faces)
