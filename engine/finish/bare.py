"""Finds where a mesh reaches into empty space, which no point's distance shows."""

from typing import NamedTuple

import numpy as np

from ..geometry import Floats, Indices, blend, take
from ..surface import Surface
from ..target import Target

PROBES = 0.7 * np.eye(3) + 0.1  # Barycentric weights: one spot towards each corner
USUAL_GAP = 0.3
FAIR_SHARE = 0.8
CHANCE = 1.0  # Standard deviations by which a face may fall short of that
MANY = 2000  # Spots that are worth starting threads for
LID = 2.0  # A spot further out is on a lid over an opening, which should stay flat.


class BareSpots(NamedTuple):
    face: Indices
    weights: Floats
    towards: Floats  # The direction of the nearest point
    excess: Floats  # How much further off it is than usual
    points: Floats  # How many the spot's area would hold


def bare_spots(surface: Surface, target: Target, point_counts: Indices) -> BareSpots:
    """`point_counts` are each face's. A face with its fair share is not searched."""
    expected = target.density * surface.areas
    is_short = point_counts < FAIR_SHARE * expected - CHANCE * np.sqrt(expected)
    face = np.repeat(np.flatnonzero(is_short), len(PROBES))
    weights = np.tile(PROBES, (len(face) // len(PROBES), 1))
    spots = blend(take(surface.corners, face), weights)
    gap, near = target.cloud.tree.query(spots, eps=0.3, workers=-1 if len(spots) > MANY else 1)
    bare = np.flatnonzero((gap > USUAL_GAP) & (gap < (LID if target.wants_solid else np.inf)))
    towards = (take(target.points, near[bare]) - spots[bare]) / gap[bare, None]
    points = expected[face[bare]] / len(PROBES)
    return BareSpots(face[bare], weights[bare], towards, gap[bare] - USUAL_GAP, points)
