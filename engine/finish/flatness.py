"""Draws nearly flat pairs of faces fully flat, where the noise alone could explain their bend.

Modelled shapes are mostly flat polygons, so this is more accurate as well as tidier.
"""

import numpy as np

from ..geometry import Indices, dot, take, unit
from .equations import Equations
from .fitting import Fitting

GENTLE = 0.8  # The cosine of a bend that is never noise
DOUBT = 4.0  # A bend's variance, in units of the noise's over the faces' number of points


def flattening(fitting: Fitting) -> Equations:
    surface = fitting.surface
    edge = surface.inner_edges[surface.bend_cosines.take(surface.inner_edges) > GENTLE]
    flat = closing_diagonals(fitting, edge)
    variance = DOUBT * fitting.target.cloud.noise**2 + 1e-8
    return flat._replace(trust=flat.trust / (1 + flat.gap**2 * flat.trust / variance) ** 2)


def closing_diagonals(fitting: Fitting, edge: Indices) -> Equations:
    """For inner half-edges, closes the gap between the two diagonals of their faces."""
    surface = fitting.surface
    pair, quads = surface.faces_beside(edge), surface.quads_round(edge)
    a, d, b, c = take(surface.vertices, quads).swapaxes(0, 1)
    area = take(surface.areas, pair) + 1e-12
    across = area[:, 0] / area.sum(axis=1)
    crossing, diagonal = c + across[:, None] * (d - c) - a, b - a
    along = dot(crossing, diagonal) / (dot(diagonal, diagonal) + 1e-12)
    weights = np.array([1 - along, -across, along, across - 1]).T
    normal = unit(take(surface.crosses, pair).sum(axis=1))
    points = fitting.target.density * area.sum(axis=1) / dot(weights, weights)
    return Equations(quads, weights, normal, dot(crossing, normal), points)
