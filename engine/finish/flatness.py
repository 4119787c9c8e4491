"""Draws nearly flat pairs of faces fully flat, where the noise alone could explain their bend.

Modelled shapes are mostly flat polygons, so this is more accurate as well as tidier.
"""

import numpy as np

from ..geometry import dot, half_edges, next_half_edge, unit
from .equations import Equations
from .fitting import Fitting

GENTLE = 0.8  # The cosine of a bend that is never noise
DOUBT = 4.0  # A bend's variance, in units of the noise's over the faces' number of points


def flattening(fitting: Fitting) -> Equations:
    """For each inner edge, closes the gap between the two diagonals of its faces."""
    surface = fitting.surface
    edge = np.flatnonzero(surface.twins > np.arange(len(surface.twins)))
    pair = np.column_stack([edge, surface.twins[edge]])
    start, end = half_edges(surface.faces)
    corners = np.column_stack([start[pair], end[next_half_edge(pair)]])
    a, b, c, d = surface.vertices[corners.T]
    area = surface.areas[pair // 3] + 1e-12
    across = area[:, 0] / area.sum(axis=1)
    crossing = c + across[:, None] * (d - c)
    along = dot(crossing - a, b - a) / (dot(b - a, b - a) + 1e-12)
    weights = np.column_stack([1 - along, along, across - 1, -across])
    normal = unit(surface.crosses[pair // 3].sum(axis=1))
    gap = dot(crossing - a, normal)

    points = fitting.target.density * area.sum(axis=1) / dot(weights, weights)
    variance = DOUBT * fitting.target.cloud.noise**2 + 1e-8
    trust = points / (1 + gap**2 * points / variance) ** 2
    is_gentle = dot(*surface.face_normals[pair.T // 3]) > GENTLE
    return Equations(corners, weights, normal, gap, trust * is_gentle)
