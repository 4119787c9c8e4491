"""Moves vertices a little, so that quads become flatter and their rows straighter."""

import numpy as np

from ..finish.equations import Equations
from ..finish.fit import fit_vertices
from ..finish.fitting import Fitting
from ..finish.flatness import closing_diagonals
from ..finish.untangle import without_new_tangles
from ..geometry import Indices, dot, length, take, unit
from .field import Field
from .worth import Taste, worth_of

FLATNESS = 0.15  # The weight of the gap between the diagonals, against the quad's points
MOST_FOR_FLATNESS = 1.0  # In quads
STRAIGHTNESS = 1.0  # A side that is a radian off its row costs this many quads.
EVENNESS, MENDING = 0.3, 30.0  # Likewise for being far from a parallelogram: usually, and if flawed


def relax(fitting: Fitting, diagonals: Indices, field: Field, price: float) -> Fitting:
    """`price` is the loss that a perfect quad is worth."""
    surface = fitting.surface
    start, end = surface.starts, surface.ends
    is_side = np.ones(len(start), bool)
    is_side[diagonals] = is_side[surface.twins[diagonals]] = False
    ends = np.column_stack([start, end])[is_side]
    sides = surface.vertices[ends[:, 1]] - surface.vertices[ends[:, 0]]
    across = field.across(ends[:, 0], sides)
    trust = STRAIGHTNESS * price * length(across) / (dot(sides, sides) + 0.1)
    weights = np.tile([1.0, -1.0], (len(ends), 1))
    straight = Equations(ends, weights, unit(across), dot(sides, unit(across)), trust)
    flat = closing_diagonals(fitting, diagonals)
    # Like the other wishes, it can cost little more than the price, however twisted the quad.
    flat = flat._replace(
        trust=1 / (1 / (FLATNESS * flat.trust) + flat.gap**2 / (MOST_FOR_FLATNESS * price))
    )
    even = _evening(fitting, diagonals, price)
    return without_new_tangles(surface, fit_vertices(fitting, straight, flat, even))


def _evening(fitting: Fitting, diagonals: Indices, price: float) -> Equations:
    """Draws the middles of each quad's diagonals together, along each axis."""
    quads, signs = fitting.surface.quads_round(diagonals), np.array([1.0, -1, 1, -1])
    corners = take(fitting.surface.vertices, quads)
    size = length(corners[:, :2] - corners[:, 2:]).min(axis=1) ** 2 + 0.02
    trust = price * np.where(worth_of(quads, fitting, Taste(np.inf)) > 0, EVENNESS, MENDING) / size
    weights, axes = np.tile(signs, (3 * len(quads), 1)), np.tile(np.eye(3), (len(quads), 1))
    gaps = -(signs @ corners).ravel()
    return Equations(np.repeat(quads, 3, axis=0), weights, axes, gaps, np.repeat(trust, 3))
