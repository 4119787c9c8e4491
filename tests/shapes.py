"""Shapes with known answers, and checks that any result must pass."""

import numpy as np
import trimesh
from scipy.spatial import KDTree


def box(extents=(2, 1.2, 0.8)):
    return trimesh.creation.box(extents)


def torus(major=48, minor=24):
    return trimesh.creation.torus(1, 0.4, major, minor)


def lump(seed, subdivisions=3):
    """A random smooth solid."""
    rng = np.random.default_rng(seed)
    ball = trimesh.creation.icosphere(subdivisions)
    bumps = np.sin(ball.vertices @ rng.normal(0, 2, (3, 4)) + rng.uniform(0, 6, 4)).mean(axis=1)
    vertices = ball.vertices * (1 + 0.3 * bumps[:, None]) * rng.uniform(0.6, 1.4, 3)
    return trimesh.Trimesh(vertices, ball.faces, process=False)


def sheet(height=lambda x, y: 0 * x, side=31):
    """An open height field over the square from -1 to 1, facing up."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, side)] * 2)
    index = np.arange(side**2).reshape(side, side)
    a, b, c, d = (
        q.ravel() for q in (index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1])
    )
    faces = np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
    return trimesh.Trimesh(np.dstack([x, y, height(x, y)]).reshape(-1, 3), faces, process=False)


def only(mesh, chosen_faces):
    return mesh.submesh([chosen_faces], append=True)


def tube():
    whole = trimesh.creation.cylinder(0.4, 1.5, sections=24)
    return only(whole, abs(whole.face_normals[:, 2]) < 0.5)


def sample(mesh, count=16384, seed=0):
    points, face = trimesh.sample.sample_surface(mesh, count, seed=seed)
    return np.array(points), np.array(mesh.face_normals[face])


def as_trimesh(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def surface_error(mesh, truth):
    """Mean distance to the other surface's nearest tangent plane, both ways, relative to size."""
    (p, n), (q, m) = sample(as_trimesh(mesh)), sample(truth, seed=1)
    to_truth, to_mesh = KDTree(q).query(p)[1], KDTree(p).query(q)[1]
    heights = ((p - q[to_truth]) * m[to_truth]).sum(1), ((q - p[to_mesh]) * n[to_mesh]).sum(1)
    return np.abs(heights).mean() / truth.extents.max()


def assert_valid(mesh):
    faces = np.asarray(mesh.faces)
    assert np.isfinite(mesh.vertices).all()
    assert np.array_equal(np.unique(faces), np.arange(len(mesh.vertices))), "loose vertices"
    assert (faces != np.roll(faces, 1, axis=1)).all(), "degenerate faces"
    assert len(np.unique(np.sort(faces), axis=0)) == len(faces), "duplicate faces"
    edges = np.column_stack([faces.ravel(), np.roll(faces, -1, axis=1).ravel()])
    assert len(np.unique(edges, axis=0)) == len(edges), "non-manifold or miswound edges"
    assert as_trimesh(mesh).area_faces.min() > 0, "faces without area"

    # Walking from face to face round a vertex must reach all of its faces.
    corner = {edge: index for index, edge in enumerate(map(tuple, edges.tolist()))}
    before = {(a, b): (a, c) for a, b, c in np.vstack([np.roll(faces, k, 1) for k in range(3)])}
    links = [(corner[edge], corner[other]) for edge, other in before.items() if other in corner]
    fans = trimesh.graph.connected_component_labels(np.reshape(links, (-1, 2)), len(edges))
    assert fans.max() + 1 == len(mesh.vertices), "non-manifold vertices"


def border_count(mesh):
    """Of edges that have one face."""
    return 2 * len(as_trimesh(mesh).edges_unique) - 3 * len(mesh.faces)


def assert_solid_like(mesh, truth, error=0.003):
    assert_valid(mesh)
    assert surface_error(mesh, truth) < error
    result = trimesh.Trimesh(mesh.vertices - truth.centroid, mesh.faces, process=False)
    assert abs(result.volume / truth.volume - 1) < 30 * error
