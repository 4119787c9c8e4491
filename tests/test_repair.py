import numpy as np
import pytest
import trimesh

from meshflow_addon.engine.repair.holes import close_holes, patch_holes, torn_share
from meshflow_addon.engine.repair.manifold import separate_fans
from meshflow_addon.engine.repair.shards import drop_shards
from meshflow_addon.engine.repair.surgery import cut_out

from shapes import (
    assert_solid_like,
    assert_valid,
    border_count,
    box,
    lump,
    only,
    sheet,
    torus,
    tube,
)
from stages import rng, surface_of, target_of


def riddled(mesh, share, seed):
    """With a random share of its faces missing."""
    surface = surface_of(mesh)
    return separate_fans(
        surface.with_faces(surface.faces[rng(seed).random(len(mesh.faces)) > share])
    )


@pytest.mark.parametrize("seed", range(8))
def test_any_damage_can_be_made_manifold_and_closed(seed):
    surface = riddled(
        lump(seed, 2) if seed % 2 else torus(16, 8), rng(seed).uniform(0.05, 0.7), seed
    )
    assert_valid(surface)
    assert len(np.unique(surface.vertices, axis=0)) == len(surface.vertices)
    closed = close_holes(surface)
    assert_valid(closed)
    assert border_count(closed) == 0


@pytest.mark.parametrize("seed", range(4))
def test_holes_that_the_cloud_covers_are_patched(seed):
    truth = lump(seed, 2).apply_scale(9)
    surface, target = riddled(truth, 0.1, seed), target_of(truth)
    assert torn_share(surface, target) > 0.05
    patched = drop_shards(patch_holes(surface, target, rng()), target, rng())
    assert_solid_like(patched, truth)
    assert border_count(patched) == 0


def test_real_openings_are_not():
    window = only(sheet(), abs(sheet().triangles_center).max(axis=1) > 0.2)
    for truth in (tube().apply_scale(15), sheet().apply_scale(12), window.apply_scale(12)):
        surface, target = surface_of(truth), target_of(truth)
        assert len(patch_holes(surface, target, rng()).faces) == len(truth.faces)
        assert torn_share(surface, target) < 0.01


@pytest.mark.parametrize("corners", [12, 300])
def test_a_concave_hole_is_patched_without_overlap(corners):
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    ring = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    ring *= (5 + 2 * np.cos(3 * angle))[:, None]
    faces = np.column_stack(
        [np.arange(corners), np.roll(np.arange(corners), -1), [corners] * corners]
    )
    closed = close_holes(surface_of(trimesh.Trimesh([*ring, (0, 0, 5)], faces, process=False)))
    lid = closed.crosses[corners:, 2]
    assert abs(lid).sum() == pytest.approx(-lid.sum(), rel=0.01)


def test_shards_go_and_small_real_parts_stay():
    body, small = box((12, 8, 6)), box((1, 1, 1)).apply_translation([10, 0, 0])
    flake = trimesh.Trimesh([[0, 0, 3.05], [1, 0, 3.05], [0, 1, 3.05]], [[0, 1, 2]])
    floater = box((1, 1, 1)).apply_translation([0, 10, 0])
    kept = drop_shards(surface_of(body, flake, small, floater), target_of(body + small), rng())
    assert np.array_equal(kept.vertices, (body + small).vertices)


@pytest.mark.parametrize("seed", range(6))
def test_cutting_out_faces_keeps_a_solid_closed(seed):
    surface = surface_of(torus(12, 4))
    healed = cut_out(surface, np.isin(surface.faces, rng(seed).choice(48, 5)).any(axis=1))
    assert_valid(healed)
    assert border_count(healed) == 0
    assert len(healed.faces) < len(surface.faces)
