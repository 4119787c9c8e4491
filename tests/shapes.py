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


def assert_solid_like(mesh, truth, error=0.003):
    assert_valid(mesh)
    assert surface_error(mesh, truth) < error
    result = trimesh.Trimesh(mesh.vertices - truth.centroid, mesh.faces, process=False)
    assert abs(result.volume / truth.volume - 1) < 30 * error
