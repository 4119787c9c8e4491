from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from meshflow_addon.engine.generate.proposal import PARTNERS, Proposal
from meshflow_addon.engine.recover.candidates import three_cycles
from meshflow_addon.engine.recover.selection import select_faces
from meshflow_addon.engine.recover.solver import minimise
from meshflow_addon.engine.repair.manifold import separate_fans
from meshflow_addon.engine.surface import Surface

from shapes import assert_solid_like, assert_valid, lump, sample


def proposal_of(vertices, vertex_normals, logits, cloud_normals):
    partners = np.argsort(-logits, axis=1)[:, :PARTNERS]
    best = np.take_along_axis(logits, partners, axis=1)
    return Proposal(vertices, vertex_normals, partners, best, cloud_normals)


def recover(truth, logits):
    points, normals = sample(truth)
    vertices, vertex_normals = np.array(truth.vertices), np.array(truth.vertex_normals)
    faces = select_faces(proposal_of(vertices, vertex_normals, logits, normals), KDTree(points))
    return Surface(vertices, vertex_normals, faces).with_faces(faces)


def true_logits(truth):
    logits = np.full((len(truth.vertices),) * 2, -12.0)
    logits[tuple(truth.edges.T)] = 5
    return logits


@pytest.mark.parametrize("seed", range(5))
def test_three_cycles_match_brute_force(seed):
    adjacent = np.triu(np.random.default_rng(seed).random((14, 14)) < 0.4, 1)
    wanted = [t for t in combinations(range(14), 3) if all(adjacent[p] for p in combinations(t, 2))]
    assert sorted(map(tuple, three_cycles(sparse.csr_array(1.0 * adjacent))[0])) == wanted


@pytest.mark.parametrize("seed", range(5))
def test_the_solver_picks_the_cheapest_of_each_group(seed):
    cost = -np.random.default_rng(seed).permutation(30).astype(float) - 1
    rows = sparse.csr_array(np.kron(np.eye(6), np.ones(5)))
    x = minimise(cost, rows, np.ones(6), np.full(6, np.inf), np.zeros(6)).reshape(6, 5)
    assert np.allclose(x, np.eye(5)[cost.reshape(6, 5).argmin(axis=1)], atol=0.05)


def test_true_edges_give_the_true_faces():
    truth = lump(0, subdivisions=2).apply_scale(9)
    faces = recover(truth, true_logits(truth)).faces
    assert set(map(frozenset, faces.tolist())) == set(map(frozenset, truth.faces.tolist()))


@pytest.mark.parametrize("seed", range(5))
def test_doubtful_and_false_edges_still_give_a_closed_surface(seed):
    truth = lump(seed, subdivisions=2).apply_scale(9)
    noise = np.random.default_rng(seed).normal(0, 1.5, (len(truth.vertices),) * 2)
    is_near = cdist(truth.vertices, truth.vertices) < 6
    logits = np.where(true_logits(truth) > 0, 1, np.where(is_near, -3, -20)) + noise + noise.T
    surface = recover(truth, logits)
    assert_solid_like(surface, truth)
    assert len(surface.faces) == 2 * len(surface.vertices) - 4


def test_a_network_that_wants_every_edge_or_none():
    truth = lump(0, subdivisions=2).apply_scale(9)
    assert_valid(separate_fans(recover(truth, 30 - cdist(truth.vertices, truth.vertices))))
    assert len(recover(truth, true_logits(truth) - 30).faces) == 0


@pytest.mark.parametrize("count", [0, 1, 2])
def test_too_few_vertices_give_no_faces(count):
    points, normals = sample(lump(0), 100)
    proposal = proposal_of(points[:count], normals[:count], np.ones((count, count)), normals)
    assert select_faces(proposal, KDTree(points)).shape == (0, 3)
