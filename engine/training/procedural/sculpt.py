"""Smooth warps of space. They move a surface and its targets alike, and fold neither."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...geometry import Floats, Indices, cross, dot, length, unit
from .choices import spread
from .quads import MIRROR

Warp = Callable[[Floats], Floats]


def brush_strokes(rng: Generator, vertices: Floats, quads: Indices) -> Warp:
    """Lumps, dents and ridges on a quad mesh, mirrored in x."""
    a, b, c, d = vertices[quads.T]
    normals = cross(c - a, d - b)
    areas = length(normals)
    count = int(rng.integers(3, 9))
    chosen = rng.choice(len(quads), count, p=areas / areas.sum())
    radius = np.sqrt(areas.sum() / 2) * rng.uniform(0.045, 0.11, count)
    push = unit(normals[chosen]) * (radius * rng.uniform(-0.35, 0.55, count))[:, None]
    # A ridge is a lump that fades slowly along an edge loop.
    ridge = unit((b - a)[chosen]) * 0.93 * (rng.random((count, 1)) < 0.4)
    centre, push, ridge = (np.vstack([x, x * MIRROR]) for x in (a[chosen], push, ridge))
    radius = np.tile(radius, 2)

    def warp(points: Floats) -> Floats:
        squared = dot(points, points)[:, None] - 2 * points @ centre.T + dot(centre, centre)
        squared -= (points @ ridge.T - dot(centre, ridge)) ** 2
        weight = np.maximum(1 - squared / (4 * radius**2), 0)
        weight *= weight * weight
        # Strokes that overlap share their strength, since their sum could fold the surface.
        return points + weight @ push / np.sqrt(1 + weight.sum(axis=1, keepdims=True) ** 2 / 2)

    return warp


def roughened(rng: Generator, points: Floats, slope: float) -> Floats:
    """Adds three octaves of waves, some with creases, each about this steep."""
    lowest = spread(rng, 3, 6) / np.ptp(points, axis=0).max()
    for frequency in lowest * np.array([1, 2.3, 5]):
        phases = points @ rng.normal(0, frequency, (3, 6)) + rng.uniform(0, 2 * np.pi, 6)
        waves = np.sin(phases.astype(np.float32))
        if rng.random() < 0.4:
            waves = np.abs(waves)
        points = points + waves @ rng.normal(0, slope / frequency / 6, (6, 3))
    return points
