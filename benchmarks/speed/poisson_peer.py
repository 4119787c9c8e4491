"""Screened Poisson reconstruction and quadric decimation, both from MeshLab."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pymeshlab  # type: ignore[import-not-found, unused-ignore]
from scipy.spatial import ConvexHull

from meshflow_addon.engine.geometry import Floats, dot, unit
from meshflow_addon.engine.triangles import Triangles

from .classical import Scan

VIEWS = 20


def candidates(scan: Scan, budget: int) -> Iterator[Triangles]:
    for normals, depth, weight, samples in _settings(scan):
        lab = _session(scan.points, v_normals_matrix=normals)
        lab.generate_surface_reconstruction_screened_poisson(
            depth=depth, pointweight=weight, samplespernode=samples, preclean=True, threads=1
        )
        lab.meshing_remove_connected_component_by_face_number(mincomponentsize=50)
        vertices, faces = whole = _triangles(lab)
        yield _decimated(whole, budget)
        # It closes an open surface with bubbles, which have no points near them.
        is_bare = (scan.tree.query(vertices)[0] > 1.5 * scan.gap)[faces].any(axis=1)
        if 0.005 < is_bare.mean() < 1:
            yield _decimated(Triangles(vertices, faces[~is_bare]).with_used_vertices(), budget)


def _settings(scan: Scan) -> Iterator[tuple[Floats, int, float, float]]:
    """Normals, the octree's depth, the points' weight and the samples for each node."""
    if scan.normals is not None:
        yield from ((scan.normals, 7, 4.0, 1.5), (scan.normals, 8, 2.0, 1.5))
        return
    narrow, sides = _normals(scan, 16), _open_sides(scan)
    near = scan.tree.query(scan.points, 10)[1]
    yield _facing(narrow, sides, near), 7, 4.0, 1.5
    yield _facing(_normals(scan, 24), sides, near), 7, 2.0, 4.0
    yield narrow, 6, 4.0, 1.5


def _normals(scan: Scan, neighbours: int) -> Floats:
    lab = _session(scan.points)
    lab.compute_normal_for_point_clouds(k=neighbours)
    normals = unit(lab.current_mesh().vertex_normal_matrix())
    return normals * np.sign(dot(normals, scan.points - scan.points.mean(axis=0)).sum())


def _open_sides(scan: Scan) -> Floats:
    """The sum of the directions that each point is seen from, by Katz's hidden point removal."""
    steps = np.arange(VIEWS // 2) + 0.5
    height, angle = steps / len(steps), steps * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - height**2)
    views = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])
    sides = np.zeros_like(scan.points)
    for view in (*views, *-views):
        rays = scan.points - 2 * view
        flipped_and_eye = np.vstack([2000 * unit(rays) - rays, np.zeros(3)])
        sides[ConvexHull(flipped_and_eye).vertices[:-1]] += view
    return sides


def _facing(normals: Floats, sides: Floats, near: Any) -> Floats:
    votes = dot(normals, sides)
    for _ in range(3):  # A point that is seen from nowhere follows its neighbours.
        votes = votes + dot(normals, (normals * votes[:, None])[near].mean(axis=1))
    return np.where(votes[:, None] < 0, -normals, normals)


def _decimated(mesh: Triangles, budget: int) -> Triangles:
    lab, faces = _session(*mesh), 2 * budget + 20
    for _ in range(30):  # The filter counts faces, and the budget vertices.
        lab.meshing_decimation_quadric_edge_collapse(
            targetfacenum=max(faces, 4), qualitythr=0.05, preservenormal=True
        )
        if (surplus := lab.current_mesh().vertex_number() - budget) <= 0:
            break
        faces = lab.current_mesh().face_number() - max(surplus, 2)
    return _triangles(lab)


def _session(*arrays: Any, **named: Any) -> Any:
    lab = pymeshlab.MeshSet()
    lab.add_mesh(pymeshlab.Mesh(*arrays, **named))
    return lab


def _triangles(lab: Any) -> Triangles:
    mesh = lab.current_mesh()
    return Triangles(mesh.vertex_matrix(), mesh.face_matrix()).with_used_vertices()
