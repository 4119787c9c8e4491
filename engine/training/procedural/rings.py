"""Spaces rings along a curve as an artist does: close in bends, and none along straights."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ...geometry import Floats, dot, length, unit
from ...triangles import Triangles
from ..subject import Subject
from .choices import pick, pick_levels, surface_budget

SIDES = np.array([4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 40, 48, 64, 80])
FACETED_SHARE = 0.3
SHORTEST_EDGE = 0.013  # Of the shape's size


class Stretch(NamedTuple):
    """A smooth part of a curve, which has a ring at each end."""

    points: Floats  # (n, k), where any columns after the position are carried along
    effort: Floats  # (n,), rising from 0. It takes a ring for each 2π / sides.
    span: float


def stretch(points: Floats, dimensions: int, reach: float) -> Stretch:
    """A curved stretch gets as many rings for the length `reach` as for turning by one radian."""
    steps = np.diff(points[:, :dimensions], axis=0)
    lengths, along = length(steps), unit(steps)
    turn = np.arccos(dot(along[1:], along[:-1]).clip(-1, 1))
    if turn.sum() < 1e-3:
        return Stretch(points[[0, -1]], np.array([0, 1e-6]), float(lengths.sum()))
    turn = (np.append(turn[0], turn) + np.append(turn, turn[-1])) / 2
    effort = np.append(0, np.cumsum(0.6 * turn + lengths / reach))
    return Stretch(points, effort, float(lengths.sum()))


def ringed_subject(
    rng: Generator,
    stretches: Sequence[Stretch],
    skin: Callable[[Floats, int], Triangles],
    size: float,
    thinnest: float,
    most_vertices: int,
) -> Subject:
    """`skin` makes a mesh of so many sides from stations on the curve. `thinnest` is a radius."""
    efforts, spans = np.array([(part.effort[-1], part.span) for part in stretches]).T
    wanted = np.rint(SIDES[:, None] * efforts / (2 * np.pi) * rng.uniform(0.8, 1.2))
    room = spans // (1.2 * SHORTEST_EDGE * size)
    cuts = np.maximum(np.minimum(wanted, room), 1).astype(np.int64)
    counts = SIDES * (cuts.sum(axis=1) + 1) + 2
    most_sides = min(2 * np.pi * thinnest / (SHORTEST_EDGE * size), 1.4 * most_vertices**0.5)
    usable = counts[: SIDES.searchsorted(most_sides, side="right")]

    def mesh(level: int, cuts: Sequence[int]) -> Triangles:
        return skin(_stations(stretches, cuts), int(SIDES[level]))

    fitting = np.flatnonzero(usable[:9] <= most_vertices)
    if len(fitting) and rng.random() < FACETED_SHARE:
        level = pick(rng, fitting.tolist())
        faceted = mesh(level, cuts[level])
        return Subject(faceted, [faceted])
    fine = np.maximum(np.minimum(wanted, 3 * room), 1).astype(np.int64)
    dense = int(np.searchsorted(SIDES * fine.sum(axis=1), 1.1 * surface_budget(most_vertices))) - 1
    levels = [level + 2 for level in pick_levels(rng, usable[2:dense], most_vertices)]
    return Subject(mesh(dense, fine[dense]), [mesh(level, cuts[level]) for level in levels])


def _stations(stretches: Sequence[Stretch], cuts: Sequence[int]) -> Floats:
    stations = [stretches[0].points[:1]]
    for (points, effort, _), count in zip(stretches, cuts, strict=True):
        if count == 1:
            stations.append(points[-1:])
            continue
        marks = np.arange(1, count + 1) * effort[-1] / count
        place = np.interp(marks, effort, np.arange(len(effort)))
        before = np.minimum(place.astype(np.int64), len(effort) - 2)
        share = (place - before)[:, None]
        stations.append(points[before] * (1 - share) + points[before + 1] * share)
    return np.vstack(stations)
