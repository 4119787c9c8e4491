from dataclasses import asdict, replace

import numpy as np
import pytest
import trimesh

from meshflow_addon.engine import MeshFlowError, Shape, evaluate
from meshflow_addon.engine.measure.topology import count_topology

from shapes import box, lump, torus

CUBE = box((1, 1, 1))
V, F = np.array(CUBE.vertices), np.array(CUBE.faces)
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]]), np.array([[0, 1, 2], [0, 2, 3]])
TWO_CUBES = {"vertices": 16, "faces": 24, "parts": 2}
OPEN = {"watertight": False}


def shape(vertices, faces):
    return Shape(vertices, faces=faces)


def beside_cube(vertices):
    return np.vstack([V, vertices]), np.vstack([F, F + 8])


def soup(vertices, faces):
    return vertices[faces].reshape(-1, 3), np.arange(faces.size).reshape(-1, 3)


def welded(vertices, faces):
    vertices, index = np.unique(vertices, axis=0, return_inverse=True)
    return vertices, index.ravel()[faces]


def test_a_perfect_square_scores_the_floor_of_random_points():
    found = evaluate(shape(*SQUARE), shape(*SQUARE))
    assert (found.chamfer, found.hausdorff) == (found.chamfer_floor, found.hausdorff_floor)
    # The nearest of n random points on a unit of area is 1 / (2 sqrt n) away, on average.
    assert found.chamfer == pytest.approx(100 / np.sqrt(5000), rel=0.03)
    assert found.error_p99 < 1e-9


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (30, 5e6)])
def test_a_lifted_square_is_off_by_its_lift_in_any_coordinates(scale, shift):
    vertices, faces = SQUARE
    lifted = vertices + np.array([0, 0, 0.2])
    found = evaluate(shape(vertices * scale + shift, faces), shape(lifted * scale + shift, faces))
    assert found.size == pytest.approx(scale)
    assert (found.error_mean, found.error_p99) == pytest.approx((200, 200))
    assert (found.chamfer, found.hausdorff) == pytest.approx((40, 20), rel=0.02)


def test_half_a_square_is_measured_both_ways():
    vertices, faces = SQUARE
    found = evaluate(shape(*SQUARE), shape(vertices * [0.5, 1, 1], faces))
    assert found.error_mean == pytest.approx(1000 * (0.5 * 0.25 + 0) / 2, rel=0.04)
    assert found.error_p99 == pytest.approx(490, rel=0.01)
    assert found.hausdorff == pytest.approx(50, rel=0.03)


def test_hidden_surface_may_be_left_out_but_not_invented():
    vertices, faces = beside_cube(V / 2)
    left_out = evaluate(shape(vertices, faces), shape(V, F))
    assert left_out.error_p99 < 1e-9
    assert left_out.hausdorff > 24
    assert evaluate(shape(V, F), shape(vertices, faces)).error_p99 == pytest.approx(250)
    lidless = evaluate(shape(vertices, faces[2:]), shape(V, F))
    assert lidless.error_p99 >= 249


@pytest.mark.parametrize(
    ("mesh", "changes"),
    [
        ((V, F), {}),
        ((V, F[:, ::-1]), {}),
        (soup(V, F), {"merged_vertices": 28}),
        ((V, F[1:]), {"faces": 11, "border_edges": 3, "holes": 1, **OPEN}),
        ((V, np.vstack([F[0, ::-1], F[1:]])), {"miswound_edges": 3}),
        ((np.vstack([V, [np.nan] * 3]), F), {"vertices": 9, "loose_vertices": 1}),
        ((V, np.vstack([F, [0, 0, 1]])), {"faces": 13, "degenerate_faces": 1}),
        (
            (V, np.vstack([F, F[0, ::-1]])),
            {"faces": 13, "duplicate_faces": 1, "non_manifold_edges": 3, **OPEN},
        ),
        (beside_cube(V + np.array([1, 0, 0])), TWO_CUBES),  # Solids that touch stay apart.
        (welded(*beside_cube(V + 1)), {"vertices": 15, "faces": 24, "non_manifold_vertices": 1}),
        (
            soup(*beside_cube(V + 1)),
            {"vertices": 15, "faces": 24, "non_manifold_vertices": 1, "merged_vertices": 57},
        ),
        (
            welded(*beside_cube(V + np.array([1, 1, 0]))),
            {"vertices": 14, "faces": 24, "non_manifold_edges": 1, **OPEN},
        ),
    ],
)
def test_each_defect_of_a_cube_changes_only_its_own_counts(mesh, changes):
    found = asdict(count_topology(*mesh))
    sound = dict.fromkeys(found, 0) | {"vertices": 8, "faces": 12, "parts": 1, "watertight": True}
    assert found == sound | changes


def test_holes_that_share_a_vertex_are_two():
    ring = torus()
    around = np.flatnonzero((ring.faces == 0).any(axis=1))
    opposite = next(f for f in around if np.isin(ring.faces[f], ring.faces[around[0]]).sum() == 1)
    found = count_topology(np.array(ring.vertices), np.delete(ring.faces, [around[0], opposite], 0))
    assert (found.holes, found.border_edges, found.non_manifold_vertices) == (2, 6, 1)


def test_crossing_and_flat_faces_are_counted():
    blade, line = [[0.7, 0.2, -1], [0.7, 0.2, 1], [0.8, 0.2, 1]], [[2, 0, 0], [3, 0, 0], [4, 0, 0]]
    faces = np.vstack([SQUARE[1], [[4, 5, 6], [7, 8, 9]]])
    found = count_topology(np.vstack([SQUARE[0], blade, line]), faces)
    assert (found.crossing_faces, found.degenerate_faces, found.parts) == (2, 1, 3)


@pytest.mark.parametrize("suffix", [".stl", ".glb"])
def test_files_split_at_seams_count_as_the_whole_mesh(tmp_path, suffix):
    solid = lump(0, 2)
    upper = solid.triangles_center[:, 2] > 0
    halves = solid.submesh([np.flatnonzero(upper), np.flatnonzero(~upper)], repair=False)
    trimesh.Scene(halves).export(tmp_path / f"split{suffix}")
    whole = shape(solid.vertices, solid.faces)
    found = evaluate(whole, tmp_path / f"split{suffix}")
    assert found.error_p99 < 1e-3
    assert replace(found.topology, merged_vertices=0) == count_topology(whole.points, whole.faces)


def test_loose_vertices_do_not_set_the_size():
    assert evaluate(shape(np.vstack([V, [1e9] * 3, [np.nan] * 3]), F), shape(V, F)).size == 1


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (Shape(V), "{} has no faces"),
        (V, "{} must be a Shape"),
        (shape(V * [1, 0, 0], F), "{}'s faces have no area"),
        (shape(np.vstack([V[1:], [np.inf] * 3]), F), "{} has .* not finite"),
        (shape(V * 1000, F), "same units"),
        (shape(V + 5e6, F), "same origin"),
        ("absent.obj", "No such file"),
    ],
)
def test_bad_input_is_named(bad, cause):
    with pytest.raises(MeshFlowError, match=cause.format("truth")):
        evaluate(bad, shape(V, F))
    with pytest.raises(MeshFlowError, match=cause.format("result")):
        evaluate(shape(V, F), bad)
