"""Turns inside-out solids the right way round."""

import numpy as np

from ..geometry import dot, face_cross, length, sum_rows, vertex_parts
from .surface import Surface

MOST_OPENING = 0.05  # A part with a larger share of its area missing is a sheet, with no inside.


def orient_outward(surface: Surface) -> Surface:
    """Flips each closed part that has a negative volume, unless it is a cavity in another."""
    vertices, faces = surface.vertices, surface.faces
    vertex_part = vertex_parts(faces, len(vertices))
    part, count = vertex_part[faces[:, 0]], vertex_part.max() + 1
    low, high = np.full((count, 3), np.inf), np.full((count, 3), -np.inf)
    np.minimum.at(low, vertex_part, vertices)
    np.maximum.at(high, vertex_part, vertices)

    cross = face_cross(vertices, faces)
    volume = np.bincount(part, dot(vertices[faces[:, 0]] - (low + high)[part] / 2, cross))
    is_closed = length(sum_rows(cross, part, count)) < MOST_OPENING * np.bincount(
        part, length(cross)
    )
    depth_inside = np.minimum(low[:, None] - low, high - high[:, None]).min(axis=2)
    is_inner = (depth_inside[:, is_closed] > 0).any(axis=1)
    flip = is_closed & (volume < 0) & ~is_inner
    return Surface(
        vertices,
        np.where(flip[vertex_part, None], -surface.normals, surface.normals),
        np.where(flip[part, None], faces[:, ::-1], faces),
    )
