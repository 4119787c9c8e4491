"""Turns inside-out solids the right way round."""

from dataclasses import replace

import numpy as np

from ..geometry import Mask, dot, length, sum_rows
from ..spatial.winding import winding_numbers
from ..surface import Surface
from .fitting import Fitting

MOST_OPENING = 0.05  # A part with a larger share of its area missing is a sheet, with no inside.
LEVEL = 0.8
PROBES = 8


def facing_out(fitting: Fitting) -> Fitting:
    """The points' normals turn with their faces, so that the mesh can be fitted further."""
    surface, target = fitting.surface, fitting.target
    if not (flip := inside_out(surface, target.cloud.normals is None)).any():
        return fitting
    turned = replace(surface, faces=np.where(flip[:, None], surface.faces[:, ::-1], surface.faces))
    normals = np.where(flip[fitting.face, None], -target.normals, target.normals)
    return replace(fitting, target=replace(target, normals=normals)).edited(turned)


def inside_out(surface: Surface, sides_are_guessed: bool) -> Mask:
    """The faces of each closed part that has a negative volume, unless it is a cavity in another.

    Level ground has no outside to guess from, so it should face +Z.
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
    return flip[part]
