"""Gives each vertex a single fan of faces."""

import numpy as np

from ..geometry import linked_groups, next_half_edge, sum_rows, unit
from ..surface import Surface

PARTING = 0.01


def separate_fans(surface: Surface) -> Surface:
    """Fans that meet at a vertex each get their own copy of it."""
    corners = surface.faces.ravel()
    inner = np.flatnonzero(surface.twins >= 0)
    count, fan = linked_groups(inner, next_half_edge(surface.twins[inner]), len(corners))
    vertex = np.zeros(count, np.int64)
    vertex[fan] = corners
    faces = fan.reshape(-1, 3).astype(np.int64)

    # Copies step a little into their own fans, or welding by position would join them again.
    vertices = surface.vertices[vertex]
    inward = sum_rows(vertices[faces[:, [1, 2, 0]].ravel()] - vertices[fan], fan, count)
    is_copy = np.bincount(vertex)[vertex, None] > 1
    return Surface(vertices + PARTING * is_copy * unit(inward), surface.normals[vertex], faces)
