import time
from itertools import combinations

import numpy as np
import pytest
import torch
from bundles import randn

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.generate.edges import ROWS, positive_pairs
from meshflow_addon.engine.geometry import unique_edges
from meshflow_addon.engine.recover.calibration import as_logits
from meshflow_addon.engine.recover.paper_rule import cycle_faces, paper_faces
from meshflow_addon.engine.surface import Surface

from shapes import assert_solid_like, border_count, lump, sheet


def faces_from(mesh, edges):
    vertices, normals = np.array(mesh.vertices), np.array(mesh.vertex_normals)
    return Surface(vertices, normals, paper_faces(vertices, normals, edges))


def test_pairs_are_found_across_chunks():
    scores = randn(ROWS + 50, ROWS + 50) - 2.5
    wanted = np.argwhere(np.triu(scores.numpy() > 0, 1))
    assert np.array_equal(positive_pairs(scores.split(ROWS)), wanted)


@pytest.mark.parametrize("seed", range(5))
def test_every_cycle_is_a_face_that_agrees_with_its_normals(seed):
    rng = np.random.default_rng(seed)
    (vertices, normals), joined = (
        rng.normal(size=(2, 12, 3)),
        np.triu(rng.random((12, 12)) < 0.5, 1),
    )
    wanted = []
    for i, j, k in combinations(range(12), 3):
        if joined[i, j] and joined[i, k] and joined[j, k]:
            facing = np.cross(vertices[j] - vertices[i], vertices[k] - vertices[i])
            wanted.append([i, k, j] if facing @ normals[[i, j, k]].sum(axis=0) < 0 else [i, j, k])
    assert sorted(cycle_faces(vertices, normals, np.argwhere(joined)).tolist()) == sorted(wanted)


def test_vanishing_normals_count_as_up():
    corners, edges = (
        np.array([[0.0, 0, 0], [0, 1, 0], [1, 0, 0]]),
        np.array([[0, 1], [0, 2], [1, 2]]),
    )
    assert paper_faces(corners, 0 * corners, edges).tolist() == [[0, 2, 1]]


@pytest.mark.parametrize("seed", range(5))
def test_loops_of_four_are_patched_even_where_they_touch(seed):
    truth, lost, used = lump(seed, subdivisions=2), set(), set()
    for pair in np.random.default_rng(seed).permutation(len(truth.face_adjacency))[:40]:
        sides = set(truth.faces_unique_edges[truth.face_adjacency[pair]].ravel())
        if used.isdisjoint(sides):
            used |= sides
            lost.add(tuple(sorted(truth.face_adjacency_edges[pair])))
    edges = np.array([edge for edge in unique_edges(truth.faces) if tuple(edge) not in lost])
    surface = faces_from(truth, edges)
    assert len(surface.faces) == len(truth.faces)
    assert_solid_like(surface, truth)


def test_longer_loops_and_the_rim_of_a_quad_stay_open():
    truth = lump(0, subdivisions=1)
    edges = unique_edges(truth.faces)
    assert border_count(faces_from(truth, edges[edges[:, 0] > 0])) == 5
    assert len(faces_from(sheet(side=2), unique_edges(sheet(side=2).faces)).faces) == 2


@pytest.mark.parametrize("count", [0, 1, 5])
def test_no_edges_give_no_faces(count):
    edges = positive_pairs([-torch.ones(count, count)])
    assert paper_faces(*np.ones((2, count, 3)), edges).shape == (0, 3)


@pytest.mark.parametrize("joined", [4096, 600, 100])
def test_dense_scores_are_refused_quickly(joined):
    scores, start = -torch.ones(4096, 4096), time.process_time()
    scores[:joined, :joined] = 1
    with pytest.raises(MeshFlowError, match="far too many"):
        paper_faces(*np.ones((2, 4096, 3)), positive_pairs(scores.split(ROWS)))
    assert time.process_time() - start < 5


@pytest.mark.parametrize("offset", [-9, 0, 9])
@pytest.mark.parametrize("scale", [1e-30, 1e-6, 0.37, 1e4, 1e30])
def test_calibrated_logits_keep_sign_and_order_but_not_scale(offset, scale):
    rng = np.random.default_rng(0)
    margins, partners = rng.normal(offset, size=(50, 9)), rng.integers(50, 99, (50, 9))
    logits = as_logits(scale * margins, partners)
    assert np.allclose(logits, as_logits(margins, partners), rtol=1e-12)
    assert np.array_equal(logits > 0, margins > 0)
    assert np.array_equal(logits.argsort(axis=None), margins.argsort(axis=None))
