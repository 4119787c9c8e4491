"""Flips edges, so that the triangles pair into more and better quads."""

import numpy as np

from ..finish.fitting import Fitting
from ..finish.flip import accuracy_gain, flippable, with_flips
from ..geometry import Floats, Indices, cross, dot, next_half_edge, take, unit
from ..groups import first_disjoint
from .matching import pair_worths
from .worth import CREASE, Taste, is_cut_short, swings, worth_of

LEAST_GAIN = 0.01


def turn_diagonals(
    fitting: Fitting, mates: Indices, swing: float, rng: np.random.Generator | None
) -> Fitting:
    """Within nearly flat quads: at random, which offers other pairings, or else to the shorter."""
    surface, (edge, turned) = fitting.surface, flippable(fitting)
    pair = surface.faces_beside(edge)
    quads = surface.quads_round(edge)
    corners = take(surface.vertices, quads)
    is_wanted = ~is_cut_short(corners) if rng is None else rng.random(len(edge)) < 0.5
    chosen = np.flatnonzero(is_wanted & (mates[pair[:, 0]] == pair[:, 1]))
    is_sound = worth_of(quads[chosen], fitting, Taste(np.inf)) > 0
    chosen = chosen[is_sound & (swings(corners[chosen]) < swing)]
    return with_flips(fitting, pair[chosen], turned[chosen])[0]


def recut(
    fitting: Fitting, mates: Indices, worth: Floats, taste: Taste, price: float
) -> tuple[Fitting, Indices]:
    """Flips the edges between polygons. `price` is the loss that a perfect quad is worth."""
    surface = fitting.surface
    edge, turned = flippable(fitting)
    pair = surface.faces_beside(edge)
    a, b, c = take(surface.vertices, turned).transpose(2, 0, 1, 3)
    normals = unit(cross(b - a, c - a))
    cosine = dot(normals[:, None], take(surface.face_normals, pair)[:, :, None]).min(axis=(1, 2))
    is_open = (cosine > np.cos(np.radians(CREASE))) & (mates[pair[:, 0]] != pair[:, 1])
    is_open &= swings(take(surface.vertices, surface.quads_round(edge))) < taste.swing
    edge, turned, pair = edge[is_open], turned[is_open], pair[is_open]

    partners, gain = _new_partners(fitting, mates, edge, turned, taste)
    gain -= pair_worths(mates, surface.neighbours, worth)[pair].sum(axis=1)
    hopeful = np.flatnonzero(gain > LEAST_GAIN)
    gain = gain[hopeful] + accuracy_gain(fitting, pair[hopeful], turned[hopeful]) / price
    chosen = hopeful[np.argsort(-gain, kind="stable")[: np.count_nonzero(gain > LEAST_GAIN)]]
    claims = np.column_stack([pair, mates[pair], partners])[chosen].tolist()
    chosen = chosen[first_disjoint(claims, claims)]

    fitting, done = with_flips(fitting, pair[chosen], turned[chosen])
    pair, partners, mates = pair[chosen[done]], partners[chosen[done]], mates.copy()
    parted = np.append(pair, mates[pair])
    mates[parted] = parted
    mates[pair], mates[partners] = partners, pair
    return fitting, mates


def _new_partners(
    fitting: Fitting, mates: Indices, edge: Indices, turned: Indices, taste: Taste
) -> tuple[Indices, Floats]:
    """For the two faces of each flip: the best mates that would be free, and their total worth."""
    surface, twin = fitting.surface, fitting.surface.twins[edge]
    pair = surface.faces_beside(edge)
    # The faces (a, d, c) and (b, c, d) have the outer sides ca and ad, and db and bc.
    steps = ((edge, 2), (twin, 1), (twin, 2), (edge, 1))
    sides = np.column_stack([next_half_edge(*step) for step in steps])
    beyond = surface.neighbours.ravel()[sides]
    is_free = (surface.twins[sides] >= 0) & (
        (mates[beyond] == beyond) | (mates[beyond] == sides // 3)
    )
    quads = surface.quads_round(sides[is_free])
    quads[:, 3] = turned.reshape(-1, 6)[:, [1, 2, 4, 5]][is_free]
    values = np.zeros(sides.shape)
    values[is_free] = worth_of(quads, fitting, taste)
    best = values.reshape(-1, 2, 2).argmax(axis=2) + np.array([0, 2])
    values, partners = np.take_along_axis(values, best, 1), np.take_along_axis(beyond, best, 1)
    values[partners[:, 0] == partners[:, 1]] = 0
    return np.where(values > 0, partners, pair), values.sum(axis=1)
