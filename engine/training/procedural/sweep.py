"""A circle swept along a path: pipes, wires, springs, horns and links."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from ...geometry import Floats, cross, length, unit
from ...triangles import Triangles
from ..subject import Subject
from .choices import pick, spread, wobble
from .quads import circle, skin_rings
from .rings import ringed_subject, stretch

ALONG = np.linspace(0, 1, 161)


def swept(rng: Generator, most_vertices: int) -> Subject:
    pieces = pick(rng, [_plumbing, _plumbing, _wire, _wire, _coil, _link])(rng)
    path = np.vstack([pieces[0][:1], *(piece[1:] for piece in pieces)])
    is_loop, size = np.allclose(path[0], path[-1]), np.ptp(path, axis=0).max()
    steps = np.diff(path, axis=0)
    # Weighting by length makes an elbow's end square to the straight that it meets.
    weighted = steps * length(steps)[:, None]
    ends = weighted[[-1, 0]] if is_loop else weighted[[0, -1]]
    tangents = unit(np.vstack([ends[:1], weighted]) + np.vstack([weighted, ends[1:]]))
    travelled = np.append(0, np.cumsum(length(steps)))
    radius = min(size * spread(rng, 0.025, 0.14), _thickest(path, tangents, travelled, is_loop))
    radii = np.full(len(path), radius)
    if len(pieces) == 1 and not is_loop and rng.random() < 0.5:
        radii *= 1 - rng.uniform(0.3, 0.7) * ALONG
    normals = _untwisted(tangents)
    table = np.hstack([path, normals, cross(tangents, normals), radii[:, None]])
    starts = np.cumsum([0, *(len(piece) - 1 for piece in pieces)])
    stretches = [
        stretch(table[start : start + len(piece)], 3, 3 * radius)
        for start, piece in zip(starts, pieces, strict=False)
    ]

    def skin(stations: Floats, sides: int) -> Triangles:
        spokes = circle(sides) @ unit(stations[:, 3:9].reshape(-1, 2, 3))
        rings = stations[:, None, :3] + spokes * stations[:, 9:, None]
        return skin_rings(rings[:-1], None) if is_loop else skin_rings(rings, path[[0, -1]])

    thinnest = min(radii.min(), 0.06 * size)  # Even a thick pipe has no use for over 24 sides.
    return ringed_subject(rng, stretches, skin, size + 2 * radius, thinnest, most_vertices)


def _plumbing(rng: Generator) -> list[Floats]:
    """Straight runs joined by elbows."""
    heading, sideways = np.eye(3)[rng.permutation(3)[:2]]
    bend, pieces = rng.uniform(0.2, 0.5), [np.array([0 * heading, heading * spread(rng, 0.4, 1.5)])]
    for _ in range(rng.integers(1, 5)):
        sideways = pick(rng, [sideways, -sideways, cross(heading, sideways)])
        angle = ALONG[::8, None] * np.pi * pick(rng, [0.25, 0.5, 0.5, 0.5, 1])
        elbow = pieces[-1][-1] + bend * (np.sin(angle) * heading + (1 - np.cos(angle)) * sideways)
        cos, sin = np.cos(angle[-1]), np.sin(angle[-1])
        heading, sideways = cos * heading + sin * sideways, cos * sideways - sin * heading
        pieces += [elbow, np.array([elbow[-1], elbow[-1] + heading * spread(rng, 0.3, 1.5)])]
    return pieces


def _wire(rng: Generator) -> list[Floats]:
    pitch = ALONG * rng.uniform(-4, 4) + wobble(rng, ALONG, rng.uniform(0.3, 2))
    yaw = wobble(rng, ALONG, pick(rng, [0, 1]))
    steps = [np.sin(pitch) * np.cos(yaw), np.sin(yaw), np.cos(pitch) * np.cos(yaw)]
    return [np.cumsum(np.column_stack(steps), axis=0)]


def _coil(rng: Generator) -> list[Floats]:
    turns = rng.uniform(1, 3)
    angle, radius = ALONG * turns * 2 * np.pi, 1 - ALONG * pick(rng, [0, 0.5])
    height = ALONG * turns * rng.uniform(0.6, 1.5)
    return [np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])]


def _link(rng: Generator) -> list[Floats]:
    angle, lobes = ALONG * 2 * np.pi, int(rng.integers(2, 6))
    radius = 1 + rng.uniform(0.2, 1.4) / lobes**2 * np.cos(lobes * angle)
    return [np.column_stack([radius * np.sin(angle), 0 * angle, radius * np.cos(angle)])]


def _thickest(path: Floats, tangents: Floats, travelled: Floats, is_loop: bool) -> float:
    """The greatest radius at which the tube neither pinches in a bend nor meets itself."""
    curvature = (length(np.diff(tangents, axis=0)) / np.diff(travelled)).max()
    marks = np.linspace(0, travelled[-1], 64)
    points = np.column_stack([np.interp(marks, travelled, column) for column in path.T])
    gap, apart = cdist(points, points), np.abs(marks[:, None] - marks)
    if is_loop:
        apart = np.minimum(apart, travelled[-1] - apart)
    return float(min(0.6 / max(curvature, 1e-9), 0.38 * gap[gap < 0.6 * apart].min(initial=np.inf)))


def _untwisted(tangents: Floats) -> Floats:
    """A normal for each tangent, turning as little as it can."""
    normals = [np.eye(3)[np.abs(tangents).sum(axis=0).argmin()]]
    for tangent in tangents:
        normals.append(normals[-1] - (normals[-1] @ tangent) * tangent)
    return unit(np.array(normals[1:]))
