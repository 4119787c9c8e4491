import numpy as np
import pytest

from meshflow_addon.engine.geometry import cross, inverses, next_half_edge, take
from meshflow_addon.engine.groups import Groups, least_of_each
from meshflow_addon.engine.surface import TOPOLOGY, Surface

from shapes import lump, only
from stages import rng, surface_of


@pytest.mark.parametrize("table", [(9,), (9, 3), (9, 4, 2)])
@pytest.mark.parametrize("rows", [(0,), (20,), (20, 2, 3)])
def test_take_is_indexing(table, rows):
    table, rows = rng().random(table), rng().integers(-1, 9, rows)
    assert np.array_equal(take(table, rows), table[rows])
    assert take(table, rows).flags.f_contiguous


def test_small_algebra_matches_numpy():
    a, b = rng().normal(size=(50, 3, 3)), rng(1).normal(size=(50, 1, 3))
    assert cross(a, b) == pytest.approx(np.cross(a, b))
    assert cross(a[0, 0], b[:, 0]) == pytest.approx(np.cross(a[0, 0], b[:, 0]))
    definite = a @ a.swapaxes(1, 2) + 1e-3 * np.eye(3)
    assert inverses(definite) == pytest.approx(np.linalg.inv(definite))


@pytest.mark.parametrize("seed", range(3))
def test_groups_match_brute_force(seed):
    numbers, wanted = rng(seed).integers(0, 30, 60), rng(seed + 9).integers(0, 33, 20)
    place, member = Groups(numbers, 33).members(wanted)
    assert np.array_equal([place, member], np.nonzero(wanted[:, None] == numbers))
    values, groups = (
        rng(seed).integers(0, 4, 60),
        np.unique(np.sort(numbers), return_inverse=True)[1],
    )
    firsts = [np.where(groups == group, values, 9).argmin() for group in np.unique(groups)]
    assert least_of_each(values, groups).tolist() == firsts


def test_half_edges_agree_with_the_faces():
    whole = lump(0, 2)
    surface = surface_of(only(whole, whole.triangles_center[:, 2] > 0))
    edge, inner = np.arange(surface.faces.size), surface.twins >= 0
    assert 0 < inner.mean() < 1
    assert np.array_equal(surface.starts[surface.twins[inner]], surface.ends[inner])
    assert np.array_equal(surface.starts[next_half_edge(edge, 2)], surface.apexes)
    joined = np.zeros((len(surface.vertices),) * 2, bool)
    joined[surface.starts, surface.ends] = joined[surface.ends, surface.starts] = True
    assert np.array_equal(surface.are_joined(*np.indices(joined.shape)), joined)


def test_moving_vertices_keeps_only_the_topology():
    surface = surface_of(lump(0, 2))
    known = {name: getattr(surface, name) for name in (*TOPOLOGY, "lengths", "crossings")}
    moved = surface.with_vertices(rng().normal(surface.vertices))
    fresh = Surface(moved.vertices, moved.normals, moved.faces)
    assert all(getattr(moved, name) is known[name] for name in TOPOLOGY)
    assert np.array_equal(moved.lengths, fresh.lengths)
    assert len(moved.crossings) == len(fresh.crossings) > len(known["crossings"])
