import numpy as np
import pytest
import trimesh
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.geometry import cross, dot, unit
from meshflow_addon.engine.progress import ignore_progress
from meshflow_addon.engine.quads.matching import best_mates, pair_worths
from meshflow_addon.engine.quads.pairing import pair_up, polygons_of

from shapes import assert_valid, box, lump, sample, torus
from stages import fitting_of, rng, surface_of


def paired(mesh, truth=None):
    fitting, pairs = pair_up(fitting_of(mesh, truth), rng(), ignore_progress)
    return fitting.surface, polygons_of(fitting.surface, pairs)


@pytest.mark.parametrize("seed", range(3))
def test_the_matching_is_nearly_optimal(seed):
    surface = surface_of(lump(seed, 2))
    edge = surface.edges
    worth = np.zeros(len(surface.twins))
    values = rng(seed).uniform(0.3, 1, len(edge)) * (rng(seed + 9).random(len(edge)) < 0.8)
    worth[edge] = worth[surface.twins[edge]] = values
    mates = best_mates(surface.neighbours, worth)
    assert np.array_equal(mates[mates], np.arange(len(mates)))
    faces = np.append(edge, surface.twins[edge]) // 3
    rows = sparse.csr_array((np.ones(len(faces)), (faces, np.tile(np.arange(len(edge)), 2))))
    best = -milp(-values, constraints=LinearConstraint(rows.toarray(), ub=1), integrality=1).fun
    assert pair_worths(mates, surface.neighbours, worth).sum() / 2 > 0.98 * best


def test_a_box_is_six_quads_and_an_octahedron_none():
    assert [len(polygon) for polygon in paired(box((12, 8, 6)))[1]] == [4] * 6
    octahedron = trimesh.convex.convex_hull(6 * np.vstack([np.eye(3), -np.eye(3)]))
    assert [len(polygon) for polygon in paired(octahedron)[1]] == [3] * 8


def test_rows_of_vertices_become_edge_loops():
    polygons = paired(torus(20, 10).apply_scale(4), torus().apply_scale(4))[1]
    assert (np.bincount(np.concatenate(polygons)) == 4).all() and len(polygons) == 200


@pytest.mark.parametrize("seed", range(3))
def test_quads_are_convex_and_gentle_whichever_way_they_are_cut(seed):
    surface, polygons = paired(lump(seed, 2).apply_scale(4), lump(seed).apply_scale(4))
    quads = np.array([polygon for polygon in polygons if len(polygon) == 4])
    assert len(quads) > 0.75 * len(polygons)
    sides = surface.vertices[np.roll(quads, -1, axis=1)] - surface.vertices[quads]
    normals = unit(cross(np.roll(sides, 1, axis=1), sides))
    assert dot(normals[:, :, None], normals[:, None]).min() > np.cos(np.radians(40.01))
    for turned in (quads, np.roll(quads, 1, axis=1)):
        faces = np.vstack([turned[:, :3], turned[:, [0, 2, 3]], *polygons[len(quads) :]])
        assert_valid(surface.with_faces(faces))
        if turned is quads:
            assert set(map(frozenset, faces)) == set(map(frozenset, surface.faces))


@pytest.mark.parametrize("option", [{"quads": True}, {"mirror": "X"}])
def test_the_papers_recovery_refuses_edits(engine, option):
    with pytest.raises(MeshFlowError, match="paper's recovery cannot"):
        engine.generate(sample(box())[0], recovery="paper", **option)
