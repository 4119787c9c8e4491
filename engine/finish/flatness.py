"""Draws nearly flat pairs of faces fully flat, where the noise alone could explain their bend.

Modelled shapes are mostly flat polygons, so this is more accurate as well as tidier.
"""

import numpy as np

from ..geometry import Indices, dot, half_edges, next_half_edge, unit
from .equations import Equations
from .fitting import Fitting

GENTLE = 0.8  # The cosine of a bend that is never noise
DOUBT = 4.0  # A bend's variance, in units of the noise's over the faces' number of points


def flattening(fitting: Fitting) -> Equations:
    surface = fitting.surface
    edge = np.flatnonzero(surface.twins > np.arange(len(surface.twins)))
    flat = closing_diagonals(fitting, edge)
    variance = DOUBT * fitting.target.cloud.noise**2 + 1e-8
    trust = flat.trust / (1 + flat.gap**2 * flat.trust / variance) ** 2
    return flat._replace(trust=np.where(surface.bend_cosines.ravel()[edge] > GENTLE, trust, 0))


def closing_diagonals(fitting: Fitting, edge: Indices) -> Equations:
    """For inner half-edges, closes the gap between the two diagonals of their faces."""
    surface = fitting.surface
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
    return Equations(corners, weights, normal, gap, points)
