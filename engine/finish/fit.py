"""Moves the vertices, by least squares, until the faces lie on the cloud."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree

from ..geometry import Floats, Indices, dot, face_cross, points_on_faces, sum_rows, unit
from .surface import Surface

MATCHINGS, STEPS_PER_MATCHING = 3, 2
SPOTS_PER_POINT = 2
NORMAL_WEIGHT = 0.4  # Keeps points from matching the far side of a thin wall.
REACH = 0.9
STIFFNESS = 0.2  # Holds a vertex still in the directions that no point constrains.
LEAST_TOLERANCE = 0.03


def fit_to_cloud(
    surface: Surface, points: Floats, normals: Floats, rng: np.random.Generator
) -> Surface:
    for _ in range(MATCHINGS):
        face, weights, spots = surface.scatter(SPOTS_PER_POINT * len(points), rng)
        facing = unit(face_cross(surface.vertices, surface.faces))[face]
        tree = KDTree(
            np.hstack([spots, NORMAL_WEIGHT * facing]), balanced_tree=False, compact_nodes=False
        )
        wanted = np.hstack([points, NORMAL_WEIGHT * normals])
        distance, spot = tree.query(wanted, eps=0.5, distance_upper_bound=REACH, workers=-1)
        matched = np.isfinite(distance)
        if not matched.any():
            break
        spot = spot[matched]
        for _ in range(STEPS_PER_MATCHING):
            step = _step(surface, points[matched], face[spot], weights[spot])
            surface = replace(surface, vertices=surface.vertices + step)
    return surface


def _step(surface: Surface, points: Floats, face: Indices, weights: Floats) -> Floats:
    """The moves that best put each point in the plane of its face."""
    vertices, faces = surface.vertices, surface.faces
    normal = unit(face_cross(vertices, faces))
    height = dot(points - points_on_faces(vertices, faces[face], weights), normal[face])
    # Points far off by the standard of this cloud's own noise belong to something else.
    tolerance = max(LEAST_TOLERANCE, 3 * float(np.median(np.abs(height))))
    trusted = weights / (1 + (height[:, None] / tolerance) ** 2)

    # A face's points share its normal, so their equations add up to one 9 x 9 block.
    products = (trusted[:, :, None] * weights[:, None]).reshape(-1, 9)
    moments = sum_rows(products, face, len(faces)).reshape(-1, 3, 3)
    blocks = np.einsum("fab,fi,fj->faibj", moments, normal, normal)
    pulls = sum_rows(trusted * height[:, None], face, len(faces))[:, :, None] * normal[:, None]
    unknown = (3 * faces[:, :, None] + np.arange(3)).reshape(-1, 9)
    entries = np.repeat(unknown, 9, axis=1).ravel(), np.tile(unknown, 9).ravel()
    system = sparse.csc_array((blocks.ravel(), entries), shape=(vertices.size, vertices.size))
    # Stiffer on a noisy cloud, where loosely held vertices would slide and fold their faces.
    system += STIFFNESS * tolerance / LEAST_TOLERANCE * sparse.eye_array(vertices.size)
    pull = np.bincount(unknown.ravel(), pulls.ravel(), vertices.size)
    # The system is positive definite, so it needs none of the pivoting that makes solving slow.
    factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factors.solve(pull).reshape(-1, 3)
