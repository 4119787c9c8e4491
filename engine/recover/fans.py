"""Which directions around a vertex each face covers. A clean fan covers each of them once."""

import numpy as np
from scipy import sparse

from ..generate.proposal import Proposal
from ..geometry import Indices, dot, unit

RAYS = 4
OBLIQUE = np.array([0.31, 0.53, 0.79])  # Keeps the rays off axis-aligned edges.


def fan_cover(proposal: Proposal, faces: Indices) -> sparse.csr_array:
    """A 0/1 matrix: a row for each ray in each vertex's tangent plane, a column for each face."""
    vertices, corner = proposal.vertices, faces.ravel()
    right = unit(np.cross(proposal.vertex_normals, OBLIQUE))
    up = np.cross(proposal.vertex_normals, right)
    sides = (vertices[np.roll(faces, k, axis=1).ravel()] - vertices[corner] for k in (-1, 1))
    start, end = (np.arctan2(dot(side, up[corner]), dot(side, right[corner])) for side in sides)
    span = ((end - start) % (2 * np.pi))[:, None]
    ray_angle = (np.arange(RAYS) * 2 * np.pi / RAYS - start[:, None]) % (2 * np.pi)
    hit, ray = np.nonzero((ray_angle < span) & (span < np.pi))
    return sparse.csr_array(
        (np.ones(len(ray)), (corner[hit] * RAYS + ray, hit // 3)),
        (RAYS * len(vertices), len(faces)),
    )
