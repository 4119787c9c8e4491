from itertools import combinations

import numpy as np
import pytest
import trimesh

from meshflow_addon.engine.geometry import points_on_faces
from meshflow_addon.engine.spatial import crossings, planes, tree
from meshflow_addon.engine.spatial.closest import closest_on_mesh
from meshflow_addon.engine.spatial.crossings import crossing_pairs
from meshflow_addon.engine.spatial.rays import spread_axes, visible
from meshflow_addon.engine.spatial.triangles import nearest_on_faces

from shapes import box, lump

FLAT = [[0, 0, 0], [4, 0, 0], [0, 4, 0]]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(tree, "CHUNK", 200)
    monkeypatch.setattr(planes, "CHUNK", 200)
    monkeypatch.setattr(crossings, "FEW_PAIRS", 270)


def tangle(seed, count):
    """Random faces of very different sizes, some of which share vertices."""
    rng = np.random.default_rng(seed)
    spread = rng.normal(size=(count, 3, 3)) * rng.uniform(0.1, 0.8, (count, 1, 1)) ** 2
    vertices = (rng.random((count, 1, 3)) + spread).reshape(-1, 3)
    faces = np.arange(3 * count).reshape(-1, 3)
    faces[1::4, 0] = faces[:-1:4, 1]
    return vertices, faces


def pierces(source, target):
    for start, end in combinations(source, 2):
        system = np.column_stack([target[1] - target[0], target[2] - target[0], start - end])
        s, t, along = np.linalg.solve(system, start - target[0])
        if min(s, t, 1 - s - t, along, 1 - along) > 1e-9:
            return True
    return False


@pytest.mark.parametrize("count", [1, 2, 5, 16, 17, 70])
def test_crossings_match_brute_force(count):
    vertices, faces = tangle(count, count)
    corners = vertices[faces]
    expected = [
        [i, j]
        for i, j in combinations(range(count), 2)
        if pierces(corners[i], corners[j]) or pierces(corners[j], corners[i])
    ]
    assert expected or count < 70
    assert crossing_pairs(vertices, faces, 1e-9).tolist() == expected
    assert crossing_pairs(vertices + 5e6, faces, 1e-7).tolist() == expected
    among = np.arange(count)[::-3]
    some = [pair for pair in expected if np.isin(pair, among).any()]
    assert crossing_pairs(vertices, faces, 1e-9, among).tolist() == some


@pytest.mark.parametrize(
    ("other", "crosses"),
    [
        ([[1, 1, -1], [1, 1, 1], [9, 9, 0]], True),
        ([[0, 0, 0], [1, 1, 1], [1, 1, -1]], True),  # Shares a corner
        ([[1, 1, -0.02], [1, 1, 1], [2, 1, 1]], True),
        ([[1, 1, -0.005], [1, 1, 1], [2, 1, 1]], False),  # Within the margin of the plane
        ([[1, 0.005, -1], [1, 0.005, 1], [1, -1, 0]], False),  # Within the margin of a side
        ([[1, 1, 0], [5, 1, 0], [1, 5, 0]], False),  # Coplanar
        ([[0, 0, 0], [4, 0, 0], [1, 1, 0.1]], False),  # Folded over a side
        ([[1, 1, 1], [1, 1, 1], [1, 1, 1]], False),
    ],
)
def test_what_counts_as_crossing(other, crosses):
    pairs = crossing_pairs(np.array(FLAT + other, float), np.arange(6).reshape(2, 3), 0.01)
    assert len(pairs) == crosses


def test_nothing_crosses_in_a_solid_or_among_no_faces():
    solid = lump(0)
    vertices, faces = np.array(solid.vertices), np.array(solid.faces)
    assert crossing_pairs(vertices, faces, 1e-9).shape == (0, 2)
    assert crossing_pairs(vertices, faces[:0], 0).shape == (0, 2)
    assert crossing_pairs(*tangle(0, 70), 0, among=np.empty(0, int)).shape == (0, 2)


@pytest.mark.parametrize("count", [1, 3, 33, 150])
@pytest.mark.parametrize("shift", [0, 5e6])
def test_closest_matches_brute_force(count, shift):
    vertices, faces = tangle(count, count)
    rng = np.random.default_rng(0)
    points = (
        rng.choice(vertices, 200) + rng.normal(size=(200, 3)) * np.logspace(-6, 3, 200)[:, None]
    )
    every = np.repeat(points, count, axis=0)
    spots = trimesh.triangles.closest_point(np.tile(vertices[faces], (200, 1, 1)), every)
    expected = np.linalg.norm(spots - every, axis=1).reshape(200, count).min(axis=1)
    distance, face, weights = closest_on_mesh(points + shift, vertices + shift, faces)
    assert np.allclose(distance, expected, rtol=0, atol=1e-7)
    spots = points_on_faces(vertices, faces[face], weights)
    assert np.allclose(np.linalg.norm(spots - points, axis=1), expected, rtol=0, atol=1e-7)


def test_distance_to_a_box_has_a_closed_form():
    solid = box((2, 2, 2)).subdivide().subdivide()
    points = np.random.default_rng(0).integers(-8, 9, (500, 3)) / 4  # Many ties
    gap = np.abs(points) - 1
    expected = np.linalg.norm(gap.clip(0), axis=1) - gap.max(axis=1).clip(max=0)
    vertices, faces = np.array(solid.vertices), np.array(solid.faces)
    distance, face, weights = closest_on_mesh(points, vertices, faces)
    assert np.allclose(distance, expected)
    spots = points_on_faces(vertices, faces[face], weights)
    assert np.allclose(np.linalg.norm(spots - points, axis=1), expected)
    assert closest_on_mesh(points[:0], vertices, faces)[2].shape == (0, 3)


@pytest.mark.parametrize("shift", [0, 5e6])
def test_visibility_matches_brute_force(shift):
    vertices, faces = tangle(0, 150)
    a, b, c = vertices[faces.T]
    points, axes = (a + b + c) / 3, spread_axes(2)
    expected = np.zeros(len(points), bool)
    for view in (*axes, *-axes):
        system = np.stack([b - a, c - a, np.broadcast_to(-view, a.shape)], axis=2)
        s, t, along = np.einsum("fij,pfj->ipf", np.linalg.inv(system), points[:, None] - a)
        expected |= ~((s > 0) & (t > 0) & (s + t < 1) & (along > 1e-3)).any(axis=1)
    assert 0.1 < expected.mean() < 0.9
    assert np.array_equal(visible(points + shift, vertices + shift, faces, axes, 1e-3), expected)


def test_no_ray_leaves_a_solid_through_an_edge_or_a_corner():
    solid = box((2, 2, 2)).subdivide().subdivide()
    vertices, faces = np.array(solid.vertices), np.array(solid.faces)
    axes = np.vstack([np.eye(3), np.full(3, 3**-0.5), spread_axes(4)])
    assert not visible(vertices / 2, vertices, faces, axes, 1e-4).any()
    assert visible(solid.triangles_center, vertices, faces, axes, 1e-4).all()


@pytest.mark.parametrize("seed", range(4))
def test_planes_find_the_nearest_spot_of_any_triangle(seed):
    vertices, faces = tangle(seed, 40)
    rng = np.random.default_rng(seed)
    face = rng.integers(len(faces), size=900)
    points = points_on_faces(vertices, faces[face], rng.dirichlet(np.ones(3), len(face)))
    points += rng.normal(size=points.shape) * rng.random((len(face), 1)) ** 4
    table, (squared, weights) = (
        planes.Planes(vertices[faces]),
        nearest_on_faces(points, vertices, faces[face]),
    )
    places = table.locate(points, face)
    assert places.squared == pytest.approx(squared)
    assert 100 < (inside := places.margin > 0).sum() < 800
    projected = table.weights(table.project(points, face)[0], face)
    assert projected[inside] == pytest.approx(weights[inside])
    following = weights[np.arange(len(face)), (places.side + 1) % 3]
    assert places.share[~inside] == pytest.approx(following[~inside], abs=1e-9)


def test_a_face_without_area_attracts_no_point():
    corners = np.array([[[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[1, 1, 1]] * 3], float)
    places = planes.Planes(corners).locate(np.full((2, 3), 5.0), np.arange(2))
    assert (places.squared > 100).all()
    assert np.isfinite(places.share).all()
