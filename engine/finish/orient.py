"""Turns inside-out solids the right way round."""

from dataclasses import replace

import numpy as np

from ..geometry import dot, half_edges, length, sum_rows, unit
from ..spatial.winding import winding_numbers
from ..surface import Surface
from .fitting import Fitting

MOST_OPENING = 0.05  # A part with a larger share of its area missing is a sheet, with no inside.
LEVEL = 0.8
STALE = 0.92  # The cosine between a vertex's decoded normal and its faces' own
PROBES = 8


def facing_out(fitting: Fitting) -> Fitting:
    """The points' normals turn with their faces, so that the mesh can be fitted further."""
    surface, target = fitting.surface, fitting.target
    turned = orient_outward(surface, target.cloud.normals is None)
    if not (flip := turned.faces[:, 0] != surface.faces[:, 0]).any():
        return replace(fitting, surface=turned)
    normals = np.where(flip[fitting.face, None], -target.normals, target.normals)
    return replace(fitting, target=replace(target, normals=normals)).edited(turned)


def orient_outward(surface: Surface, sides_are_guessed: bool) -> Surface:
    """Flips each closed part that has a negative volume, unless it is a cavity in another.

    Level ground has no outside to guess from, so it is turned to face +Z.
    """
    vertices, faces, part = surface.vertices, surface.faces, surface.parts
    sizes = np.bincount(part)
    corner = vertices[faces[:, 0]]
    centres = sum_rows(corner, part, len(sizes)) / sizes[:, None]
    volume = np.bincount(part, dot(corner - centres[part], surface.crosses))
    area = np.bincount(part, surface.areas)
    facing = sum_rows(surface.crosses, part, len(sizes)) / (2 * area[:, None])
    flip = (volume < 0) & (length(facing) < MOST_OPENING)
    for inverted in np.flatnonzero(flip):
        probes = corner[part == inverted][:: 1 + sizes[inverted] // PROBES]
        enclosure = np.abs(winding_numbers(probes, vertices, faces[part != inverted]))
        is_cavity = (enclosure > 0.5).all()
        flip[inverted] = not is_cavity
    flip |= sides_are_guessed & (facing[:, 2] < -LEVEL)
    return with_true_normals(
        Surface(vertices, surface.normals, np.where(flip[part, None], faces[:, ::-1], faces))
    )


def with_true_normals(surface: Surface) -> Surface:
    """Keeps the network's normals, except where the finished faces point another way."""
    start, end = half_edges(surface.faces)
    sides = unit(surface.vertices[end] - surface.vertices[start]).reshape(-1, 3, 3)
    # Weighing by angle makes a corner's normal independent of how its faces are cut.
    angles = np.arccos(-dot(sides, sides[:, [2, 0, 1]]).clip(-1, 1))
    corners = (angles[..., None] * surface.face_normals[:, None]).reshape(-1, 3)
    own = unit(sum_rows(corners, start, len(surface.vertices)))
    is_stale = (dot(own, surface.normals) < STALE) & own.any(axis=1)
    normals = np.where(is_stale[:, None], own, surface.normals)
    return Surface(surface.vertices, normals, surface.faces)
