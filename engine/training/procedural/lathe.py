"""Forms turned about z. A profile is (radius, height) curves, with the solid on their left."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from ...geometry import Floats, length, unit
from ...triangles import Triangles
from ..subject import Subject
from .choices import pick, pick_by_share, spread
from .quads import circle, skin_rings
from .rings import Stretch, ringed_subject, stretch

ALONG = np.linspace(0, 1, 65)
REACH = 1.6


def lathed(rng: Generator, most_vertices: int) -> Subject:
    profile = pick_by_share(rng, {_vessel: 5, _turning: 4, _wheel: 1.5})(rng)
    points = np.vstack([part.points for part in profile])
    is_loop = np.allclose(points[0], points[-1])
    squash = pick(rng, [1, 1, 1, 1, 1, rng.uniform(0.6, 0.9)])

    def skin(stations: Floats, sides: int) -> Triangles:
        stations = stations[:-1] if is_loop else stations
        rings = np.empty((len(stations), sides, 3))
        rings[..., :2] = stations[:, :1, None] * circle(sides) * [1, squash]
        rings[..., 2] = stations[:, 1:]
        if is_loop:
            return skin_rings(rings, None)
        # An end off the axis is closed by a flat fan, and one on it is the fan's own tip.
        first, last = (stations[[0, -1], 0] < 1e-9).tolist()
        return skin_rings(rings[first : len(rings) - last], rings[[0, -1], 0] * [0, 0, 1])

    size = float(max(2 * points[:, 0].max(), np.ptp(points[:, 1])))
    ends = [part.points[0, 0] for part in profile] + [points[-1, 0]]
    thinnest = min(radius for radius in [*ends, points[:, 0].max() / 2] if radius > 1e-9)
    return ringed_subject(rng, profile, skin, size, thinnest * squash, most_vertices)


def _vessel(rng: Generator) -> list[Stretch]:
    """Vases, bottles, cups, bowls, plates and barrels, with a cavity."""
    radii, height = pick(
        rng,
        [
            ([0.5, 1.2, 1.1, 0.3, 0.4, 0.65], spread(rng, 1.8, 3.5)),
            ([0.9, 1, 1.2, 1.2, 0.2, 0.4, 0.4], spread(rng, 2.5, 4)),
            ([0.6, 1.2, 1.2, 0.7, 0.8], spread(rng, 1.2, 2.2)),
            ([0.55, 0.95, 1, 1], spread(rng, 1.2, 2.4)),
            ([0.4, 0.85, 1], spread(rng, 0.3, 1)),
            ([0.8, 1.2, 0.8], spread(rng, 1.8, 2.8)),
            ([0.75, 1], spread(rng, 0.8, 2.5)),
            ([0.6, 0.55, 0.6, 1.1], spread(rng, 1, 2.5)),
        ],
    )
    controls = np.column_stack(
        [radii * rng.uniform(0.85, 1.15, len(radii)), np.linspace(0, height, len(radii))]
    )
    outer = stretch(_bezier(controls), 2, REACH)
    wall = max(2, height) * spread(rng, 0.02, 0.055)
    inward = unit(np.gradient(outer.points, axis=0))[:, ::-1] * [-1, 1]
    inner = outer.points + inward * wall
    lift = wall * 1.2 - inner[0, 1]
    inner[:, 1] += lift * np.linspace(1, 0, len(inner)) ** 2
    # The inside has its rings where the outside does, so that a coarse wall keeps its thickness.
    lining = Stretch(inner[::-1], outer.effort[-1] - outer.effort[::-1], outer.span)
    rim = _arc(outer.points[-1], inner[-1], pick(rng, [0, 0, 1]))
    if rng.random() < 0.65:
        return [outer, rim, lining]
    base, drop = outer.points[0], spread(rng, 0.1, 0.25)
    foot = [base - [0, drop], base]
    if rng.random() < 0.4:
        stem, tall = base[0] * 0.45, spread(rng, 0.4, 1.2)
        foot = [[0.7, -tall - 0.35], [0.7, -tall - 0.22], [stem, -tall], [stem, -0.15], base]
    return [*_straight(np.array(foot)), outer, rim, lining]


def _turning(rng: Generator) -> list[Stretch]:
    """Chessmen, columns, knobs, bolts, cones and capsules: a stack of beads, coves and steps."""
    count, smoothness = int(rng.integers(1, 7)), rng.random()
    tall = spread(rng, 1, 5) / count
    here, profile = np.array([rng.uniform(0.6, 1), 0]), []
    if rng.random() < 0.2:
        profile.append(_dome(here, -here[0] * rng.uniform(0.5, 1.2)))
    for number in range(count):
        if number and rng.random() < 0.5:
            radius = here[0] + rng.uniform(0.12, 0.35) * (1 if here[0] < 0.65 else -1)
            ledge = np.array([radius, here[1]])
            profile.append(_arc(here, ledge, 0))
            here = ledge
        radius = pick(rng, [here[0], rng.uniform(0.3, 1)])
        there = np.array([radius, here[1] + max(tall * spread(rng, 0.4, 1.6), 0.15)])
        if rng.random() > smoothness:
            if profile and radius == here[0] == profile[-1].points[0, 0]:
                there[0] *= 0.7
            profile.append(_arc(here, there, 0))
        else:
            curve = here + ALONG[:, None] * (there - here)
            swell = min(there[1] - here[1], 1) * rng.uniform(0.3, 0.7) * pick(rng, [1, 1, -0.6])
            curve[:, 0] *= np.exp(swell * np.sin(np.pi * ALONG))
            profile.append(stretch(curve, 2, REACH))
        here = there
    ending, rise = rng.random(), here[0] * rng.uniform(0.5, 1.5)
    if ending < 0.35:
        profile.append(_dome(here, rise))
    elif ending < 0.5:
        profile.append(_arc(here, np.array([0, here[1] + rise]), 0))
    return profile


def _wheel(rng: Generator) -> list[Stretch]:
    """Pipes, washers, tyres and tori."""
    bore = rng.uniform(0.3, 0.88)
    if rng.random() < 0.4:
        bulge = (1 - bore) * 0.6
        curve = circle(64)[[*range(64), 0]] * [bulge, bulge * pick(rng, [1, spread(rng, 0.6, 2)])]
        return [stretch(curve + np.array([1 - bulge, 0]), 2, REACH)]
    tall = spread(rng, 0.15, 4)
    corners = np.array([[1, 0], [1, tall], [bore, tall], [bore, 0], [1, 0]])
    if tall > 1 and rng.random() < 0.6:
        lip, thick = rng.uniform(1.15, 1.5), tall * rng.uniform(0.06, 0.2)
        flange = [[lip, 0], [lip, thick], [1, thick]]
        return _straight(np.vstack([flange, corners[1:4], flange[:1]]))
    tread = _arc(corners[0], corners[1], rng.uniform(0.2, 0.9) * (tall < 1))
    return [tread, *_straight(corners[1:])]


def _straight(corners: Floats) -> list[Stretch]:
    return [_arc(start, end, 0) for start, end in pairwise(corners)]


def _arc(start: Floats, end: Floats, bulge: float) -> Stretch:
    """From straight, at 0, to a half circle, at 1."""
    half = (end - start) / 2
    if not bulge:
        return Stretch(np.array([start, end]), np.array([0, 1e-6]), float(2 * length(half)))
    angle = np.pi * ALONG[:, None]
    outward = half[::-1] * [1, -1] * bulge
    return stretch(start + half * (1 - np.cos(angle)) + outward * np.sin(angle), 2, REACH)


def _dome(rim: Floats, rise: float) -> Stretch:
    """From the rim up to the axis, or, if it hangs, from the axis up to the rim."""
    angle = ALONG[:: 1 if rise > 0 else -1] * np.pi / 2
    curve = np.column_stack([rim[0] * np.cos(angle), rim[1] + rise * np.sin(angle)])
    return stretch(curve, 2, REACH)


def _bezier(controls: Floats) -> Floats:
    points, share = controls[:, None], ALONG[:, None]
    while len(points) > 1:
        points = points[:-1] * (1 - share) + points[1:] * share
    return points[0]
