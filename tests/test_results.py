"""Levels of detail, colours, pictures and memory, through the engine."""

import json
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from meshflow_addon.engine import Engine, Mesh, MeshFlowError, Picture, Shape, read_shape
from meshflow_addon.engine.finish.colours import vertex_colours
from meshflow_addon.engine.lifting import Lifter

from shapes import assert_valid, border_count, box, lump, sample, surface_error
from stages import rng, surface_of, target_of

RED, BLUE = np.eye(3)[[0, 2]]


def test_levels_come_in_the_order_given(engine):
    (points, normals), reports = sample(lump(0)), []
    levels = engine.generate_levels(
        points, [30, 200, 80], normals=normals, progress=lambda done, _: reports.append(done)
    )
    assert [len(mesh.vertices) for mesh in levels] == [30, 200, 80]
    assert levels[1].error < levels[2].error < levels[0].error
    assert np.diff(reports).min() > -1e-9 and reports[-1] == 1
    for mesh in levels:
        assert_valid(mesh)
        assert surface_error(mesh, lump(0)) < 0.02
        assert mesh.polygons == mesh.faces.tolist() and mesh.colours is None


@pytest.mark.parametrize("budgets", [[], 100, "100", [100, None], [100, 3], [50] * 17])
def test_bad_levels_are_refused(engine, budgets):
    with pytest.raises(MeshFlowError):
        engine.generate_levels(sample(box())[0], budgets)


def test_colours_do_not_pass_through_a_thin_wall():
    plate = box((8, 8, 0.05)).subdivide().subdivide()
    points = sample(plate)[0]
    shape = Shape(points, colours=np.where(points[:, 2:] > 0, RED, BLUE))
    colours = vertex_colours(shape, surface_of(plate), target_of(plate).cloud, rng())
    inner = np.abs(plate.vertices[:, :2]).max(axis=1) < 3
    assert colours[inner] == pytest.approx(np.where(plate.vertices[inner, 2:] > 0, RED, BLUE))


def test_a_densely_scanned_side_counts_only_for_its_area():
    cube = box((6, 6, 6))
    points, normals = sample(cube)
    is_top = normals[:, 2] > 0.5
    colours, found = np.where(is_top[:, None], RED, BLUE), []
    for kept in (slice(None), is_top | (np.arange(len(points)) % 10 == 0)):
        shape = Shape(points[kept], colours=colours[kept])
        found.append(vertex_colours(shape, surface_of(cube), target_of(cube).cloud, rng()))
    assert found[1] == pytest.approx(found[0], abs=0.02)


def test_files_keep_quads_and_colours(tmp_path):
    corners = np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    faces, grey = np.array([[0, 1, 2], [0, 2, 3]]), np.full((4, 3), 0.5)
    mesh = Mesh(corners, corners, faces, [], 0, 1, [[0, 1, 2, 3]], grey)
    for suffix in (".ply", ".obj", ".glb"):
        mesh.save(path := tmp_path / f"a{suffix}")
        assert len((shape := read_shape(path)).faces) == 2
        assert shape.coloured_points(9, rng())[1] == pytest.approx(0.5, abs=0.005)
    assert "f 1 2 3 4" in (tmp_path / "a.obj").read_text()
    assert b"element face 1\n" in (tmp_path / "a.ply").read_bytes()
    glb = (tmp_path / "a.glb").read_bytes()
    tree = json.loads(glb[20 : 20 + int.from_bytes(glb[12:16], "little")])
    colour = tree["accessors"][tree["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"]]
    assert colour["max"] == pytest.approx([0.214] * 3, abs=0.001)


def test_a_picture_is_lifted_once_and_gives_closed_coloured_levels(engine):
    points, normals = sample(lump(1))
    seen, lifted, lifter = points[:, 2] > -0.5, [], Lifter(torch.device("cpu"))
    cloud = points[seen], normals[seen], np.tile(RED, (seen.sum(), 1))
    vars(lifter)["model"] = SimpleNamespace(lift=lambda *_: lifted.append(1) or cloud)
    picture = Picture(np.zeros((64, 64, 4), np.uint8))
    levels = Engine(engine.model, "CPU", lifter=lifter).generate_levels(picture, [100, 40])
    assert len(lifted) == 1
    for mesh in levels:
        assert border_count(mesh) == 0 and np.allclose(mesh.colours, RED)


@pytest.mark.parametrize("kind", [torch.OutOfMemoryError, RuntimeError])
def test_full_memory_gives_advice_and_frees_tensors(engine, monkeypatch, kind):
    held, (points, normals) = [], sample(box())

    def fail(*_):
        held.append(weakref.ref(tensor := torch.zeros(3)))
        raise kind(f"Out of memory, with {len(tensor)} in use")

    with monkeypatch.context() as patch, pytest.raises(MeshFlowError, match="CPU") as caught:
        patch.setattr(engine.model, "propose", fail)
        engine.generate(points)
    assert held[0]() is None and caught.value.__context__ is None
    engine.release()
    assert len(engine.generate(points, normals=normals, vertices=50).vertices) == 8
