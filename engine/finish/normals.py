"""The normals that a finished mesh is given."""

import numpy as np

from ..geometry import dot, sum_rows, unit
from ..surface import Surface

STALE = 0.92  # The cosine between a vertex's decoded normal and its faces' own


def with_true_normals(surface: Surface) -> Surface:
    """Keeps the network's normals, except where the finished faces point another way."""
    sides = unit(surface.corners[:, [1, 2, 0]] - surface.corners)
    # Weighing by angle makes a corner's normal independent of how its faces are cut.
    angles = np.arccos(-dot(sides, sides[:, [2, 0, 1]]).clip(-1, 1))
    corners = (angles[..., None] * surface.face_normals[:, None]).reshape(-1, 3)
    own = unit(sum_rows(corners, surface.starts, len(surface.vertices)))
    is_stale = (dot(own, surface.normals) < STALE) & own.any(axis=1)
    normals = np.where(is_stale[:, None], own, surface.normals)
    return Surface(surface.vertices, normals, surface.faces)
