import itertools

import numpy as np
import pytest
import torch
import trimesh
from scipy.spatial import KDTree

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.geometry import face_areas, length, unit
from meshflow_addon.engine.spatial.closest import closest_on_mesh
from meshflow_addon.engine.spatial.crossings import crossing_pairs
from meshflow_addon.engine.spatial.rays import spread_axes
from meshflow_addon.engine.training.anchored.losses import collate
from meshflow_addon.engine.training.anchored.mixture import Mixture
from meshflow_addon.engine.training.conditions import Condition, observe
from meshflow_addon.engine.training.library import hold_out, read_library
from meshflow_addon.engine.training.raster import nearest_fragments, rasterise
from meshflow_addon.engine.training.scanner import sample_evenly, scan
from meshflow_addon.engine.training.tidy import flip_flat_to_delaunay, outer_surface, weld
from meshflow_addon.engine.training.variations import vary
from meshflow_addon.engine.triangles import Triangles

from shapes import box, lump, only, torus

ALL_ROUND = np.vstack([spread_axes(6), -spread_axes(6)])


def triangles(*meshes):
    joined = trimesh.util.concatenate(meshes)
    return Triangles(np.array(joined.vertices), np.array(joined.faces))


@pytest.mark.parametrize("seed", range(4))
def test_every_ray_leaves_a_solid_as_often_as_it_enters(seed):
    corners = torch.tensor(np.array(lump(seed, 2).triangles)) * 12 + 24
    pixel, face, depth = fragments = rasterise(corners, torch.zeros(len(corners), dtype=int), 48)
    assert len(pixel) > 500
    assert not (pixel.bincount() % 2).any()
    spots = torch.stack([pixel % 48, pixel // 48, depth], 1).numpy()
    on_face = trimesh.triangles.closest_point(corners[face].numpy(), spots)
    assert np.allclose(on_face, spots, atol=1e-6)
    front = nearest_fragments(fragments, 48**2)
    assert front.depth.tolist() == [depth[pixel == p].min() for p in front.pixel]


def test_a_scan_sees_only_the_outside():
    nested, rng = triangles(box((2, 2, 2)), box((1, 1, 1))), np.random.default_rng(0)
    points, normals = scan(nested, ALL_ROUND, 3000, rng)
    assert len(points) == 3000
    assert np.allclose((points * normals).sum(axis=1), 1)
    assert (np.abs(sample_evenly(nested, 3000, rng)[0]).max(axis=1) < 0.6).mean() > 0.15


@pytest.mark.parametrize("seed", range(3))
def test_one_view_sees_the_side_that_faces_it(seed):
    rng = np.random.default_rng(seed)
    view, mesh = unit(rng.normal(size=(1, 3))), triangles(lump(seed, 2))
    points, normals = scan(mesh, view, 2000, rng)
    assert closest_on_mesh(points, *mesh)[0].max() < 1e-9
    assert (normals @ view[0] < 0).mean() > 0.99


@pytest.mark.parametrize("condition", Condition)
def test_every_condition_gives_a_cloud_near_the_surface(condition):
    mesh = triangles(lump(1, 2))
    observed = observe(mesh, condition, 128, 16, np.random.default_rng(0))
    points = observed.cloud.to_source(observed.cloud.points)
    assert np.median(closest_on_mesh(points[:200], *mesh)[0]) < 0.06
    assert (observed.true_normals(np.arange(200)) * unit(points[:200])).sum(axis=1).mean() > 0.7


def test_overlapping_parts_become_one_solid_even_if_one_is_open():
    leg = box((1, 1, 2)).apply_translation([0, 0, 1])
    union = outer_surface(triangles(box((2, 2, 1)), only(leg, leg.face_normals[:, 2] > -0.5)))
    solid = trimesh.Trimesh(*union)
    assert solid.is_watertight
    assert solid.volume == pytest.approx(4 + 1.5)
    assert not len(crossing_pairs(*union, 1e-6))


@pytest.mark.parametrize("seed", range(3))
def test_flat_polygons_get_the_same_triangles_however_they_were_cut(seed):
    angles = np.sort(np.random.default_rng(seed).uniform(0, 2 * np.pi, 9))
    ring = np.column_stack([3 * np.cos(angles), np.sin(angles), 0 * angles])
    fan = np.array([[0, i, i + 1] for i in range(1, 8)])
    first, second = (flip_flat_to_delaunay(Triangles(ring, (fan + k) % 9)) for k in (0, 4))
    assert np.array_equal(first.edges(), second.edges())
    assert face_areas(*first).sum() == pytest.approx(face_areas(ring, fan).sum())


def test_welding_joins_a_soup():
    soup = Triangles(np.array(box().triangles).reshape(-1, 3), np.arange(36).reshape(-1, 3))
    assert [len(part) for part in weld(soup, 0.01)] == [8, 12]


@pytest.mark.parametrize("seed", range(6))
def test_variations_fit_the_budget_and_their_surface(seed):
    surface, targets = vary(triangles(torus(24, 12)), 160, np.random.default_rng(seed))
    assert targets
    for target in targets:
        assert len(target.vertices) <= 160
        assert closest_on_mesh(target.vertices, *surface)[0].max() < 0.15


def test_examples_describe_their_clouds_after_any_turn(engine):
    rng, config = np.random.default_rng(0), engine.model.config
    groups = itertools.islice(Mixture(config, 0.5)([triangles(lump(0, 2))], rng), 12)
    groups = [(slots, examples) for slots, examples in groups if examples]
    assert len({slots for slots, _ in groups}) > 1
    for slots, examples in groups:
        batch = collate(examples[:1], torch.device("cpu"), rng)
        count, budget = int(batch.vertex_count), int(batch.budget)
        assert batch.anchors.shape == (1, slots, 3)
        assert budget == 0 or count <= budget <= slots * 640 // 1024
        assert set(batch.edges.flatten().tolist()) == set(range(count))
        vertices = (batch.anchors + batch.offsets)[0, :count].numpy()
        seen = batch.anchors[0, :, None] + batch.patches[0, ..., :3]
        assert np.median(KDTree(seen.flatten(0, 1)).query(vertices)[0]) < 0.7
        assert np.allclose(length(batch.anchor_normals.numpy()), 1, atol=1e-4)


def test_a_library_reports_and_skips_what_it_cannot_use(tmp_path):
    (tmp_path / "props").mkdir()
    box().apply_translation([50, 0, 0]).export(tmp_path / "props" / "CRATE.STL", "stl")
    (tmp_path / "broken.ply").write_text("ply\nnonsense")
    (tmp_path / "points.obj").write_text("v 0 0 0\nv 1 0 0\n")
    (tmp_path / "notes.txt").write_text("not a mesh")
    reports = []
    (crate,) = read_library(tmp_path, reports.append)
    assert len(crate.vertices) == 8
    assert np.allclose(crate.vertices.max(axis=0), [1, 0.6, 0.4])
    assert ["broken.ply" in reports[0], "no faces" in reports[1], len(reports)] == [True, True, 2]


def test_a_library_may_be_an_archive_but_never_a_pickle(tmp_path):
    vertices, faces = triangles(box())
    arrays = {
        "vertices": np.tile(1000 * vertices, (60, 1)).astype(np.int16),
        "faces": np.tile(faces, (60, 1)).astype(np.uint16),
        "vertex_offsets": 8 * np.arange(61),
        "face_offsets": 12 * np.arange(61),
    }
    np.savez(tmp_path / "good.npz", names=np.arange(60).astype(str), **arrays)
    assert [len(part) for part in hold_out(read_library(tmp_path / "good.npz", print))] == [55, 5]
    np.savez(tmp_path / "pickle.npz", names=np.arange(60).astype(object), **arrays)
    with pytest.raises(MeshFlowError, match="neither a folder nor a corpus archive"):
        read_library(tmp_path / "pickle.npz", print)
    with pytest.raises(MeshFlowError, match="holds no mesh"):
        read_library(tmp_path, print)
