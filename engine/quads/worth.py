"""What a quad is worth, against leaving its two triangles."""

from typing import NamedTuple

import numpy as np

from ..finish.fitting import Fitting
from ..geometry import Floats, Indices, Mask, cross, dot, length, take, unit
from .field import Field

# Angles are in degrees.
CREASE = 40  # No quad bends more, along either diagonal.
WIDEST, NARROWEST = 176, 0.5  # Corners
MENDABLE = 20
MOST_TWIST = 16.0  # The gap between the diagonals, as a multiple of the fit's tolerance
# A perfect quad is worth 1, and any allowed one more than nothing.
SKEW_COST, TWIST_COST, STRAY_COST = 0.35, 0.25, 0.35


class Taste(NamedTuple):
    swing: float  # The most, where the diagonal that fits is not the one that programs prefer
    field: Field | None = None
    leniency: float = 0  # From 0 to 1: admits flawed quads that moving their corners may mend.


def swings(corners: Floats) -> Floats:
    """The volume between the two ways of cutting each of (n, 4, 3) quads."""
    a, b, c, d = corners.transpose(1, 0, 2)
    return np.abs(dot(b - a, cross(c - a, d - a))) / 6


def is_cut_short(corners: Floats) -> Mask:
    """Whether the diagonal from corner 0 is the shorter, which is the one most programs take."""
    diagonals = length(corners[:, :2] - corners[:, 2:])
    return diagonals[:, 0] <= diagonals[:, 1]


def worth_of(quads: Indices, fitting: Fitting, taste: Taste) -> Floats:
    """0 for those that are concave, creased, or too twisted for either diagonal to do."""
    corners = take(fitting.surface.vertices, quads)
    after = unit(np.roll(corners, -1, axis=1) - corners)
    before = np.roll(after, 1, axis=1)
    normal = unit(cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1]))
    turns, cosines = cross(before, after), -dot(before, after)
    angles = np.degrees(np.arctan2(dot(turns, normal[:, None]), cosines)) % 360
    bends = np.degrees(np.arccos(dot(unit(turns[:, :2]), unit(turns[:, 2:])).clip(-1, 1)))
    # Near a straight corner, the bend along one diagonal says little.
    bend = bends.min(axis=1) if taste.leniency else bends.max(axis=1)
    twist = np.abs(dot(corners[:, 1] - corners[:, 0], normal)) / (MOST_TWIST * fitting.tolerance)
    flaw = np.maximum(angles.max(axis=1) - WIDEST, bend - CREASE)
    is_allowed = (flaw < taste.leniency * MENDABLE) & (angles.min(axis=1) > NARROWEST) & (twist < 1)
    is_allowed &= is_cut_short(corners) | (swings(corners) < taste.swing)
    cost = SKEW_COST * np.abs(cosines).mean(axis=1) + TWIST_COST * twist
    if taste.field is not None:
        cost += STRAY_COST * taste.field.straying(quads, before, after)
    return (1 - cost) * is_allowed


def edge_worths(fitting: Fitting, taste: Taste) -> Floats:
    """For each half-edge, that of the quad which has it as a diagonal."""
    surface = fitting.surface
    edge, worth = surface.inner_edges, np.zeros(len(surface.twins))
    quads = surface.quads_round(edge)
    # If the other diagonal is an edge already, a program that picks it gives it four faces.
    worth[edge] = worth_of(quads, fitting, taste) * ~surface.are_joined(quads[:, 1], quads[:, 3])
    worth[surface.twins[edge]] = worth[edge]
    return worth
