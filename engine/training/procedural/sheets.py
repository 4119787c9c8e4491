"""Thin things on a grid of quads: open sheets, and slabs with two sides and a rim."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ...geometry import Floats, cross, length, unit
from ...triangles import Triangles
from ..subject import Subject
from .choices import pick, pick_levels, spread, surface_budget
from .quads import box_quads, grid_quads, split_quads

# Gives (n, 3) points for u and v from -1 to 1. Its front is along du x dv.
Sheet = Callable[[Floats, Floats], Floats]
SLAB_SHARE = 0.4


def thin(rng: Generator, most_vertices: int) -> Subject:
    sheet = pick(rng, [_leaf, _leaf, _curtain, _drape, _shell, _terrain, _ribbon])(rng)
    probe = sheet(*np.mgrid[-1:1:9j, -1:1:9j].reshape(2, -1)).reshape(9, 9, 3)
    extent = np.array([length(np.diff(probe, axis=axis)).mean() for axis in (0, 1)])
    is_slab = rng.random() < SLAB_SHARE
    thickness = np.ptp(probe, axis=(0, 1)).max() * spread(rng, 0.013, 0.03)
    cells = np.rint(np.arange(3, 90)[:, None] * extent / np.sqrt(extent.prod())).astype(np.int64)
    cells[:, 0] += cells[:, 0] % 2  # A loop then runs down the middle.
    cells = cells.clip(min=2)
    counts = (cells + 1).prod(axis=1) * (1 + is_slab)

    def mesh(level: int) -> Triangles:
        columns, rows = cells[level]
        if not is_slab:
            v, u = np.mgrid[-1 : 1 : (rows + 1) * 1j, -1 : 1 : (columns + 1) * 1j]
            index = np.arange(u.size).reshape(u.shape)
            return split_quads(sheet(u.ravel(), v.ravel()), grid_quads(index))
        lattice, quads = box_quads(columns, rows, 1)
        u, v, side = (2 * lattice / [columns, rows, 1] - 1).T
        middle, step = sheet(u, v), 1e-6
        normals = unit(cross(sheet(u + step, v) - middle, sheet(u, v + step) - middle))
        # Both sides are cut along the same diagonals, or they would cross where the sheet twists.
        faces = split_quads(middle, quads).faces
        return Triangles(middle + normals * side[:, None] * thickness / 2, faces)

    dense = int(np.searchsorted(counts, surface_budget(most_vertices))) - 1
    # Grids with only a few cells across would miss the folds.
    levels = [level + 2 for level in pick_levels(rng, counts[2:], most_vertices)]
    return Subject(mesh(dense), [mesh(level) for level in levels])


def _rounded(u: Floats, v: Floats, amount: float) -> tuple[Floats, Floats]:
    """From the square, at 0, to a disc, at 1."""
    return u * np.sqrt(1 - amount * v**2 / 2), v * np.sqrt(1 - amount * u**2 / 2)


def _bent(x: Floats, y: Floats, z: Floats, curvature: float) -> Floats:
    """Rolls the y axis into an arc."""
    angle, arm = y * curvature, 1 / curvature - z
    return np.column_stack([x, arm * np.sin(angle), 1 / curvature - arm * np.cos(angle)])


def _waves(rng: Generator, count: int, frequency: float, slope: float) -> Sheet:
    """Random heights over the plane, rather than points."""
    directions, phases = rng.normal(0, frequency, (2, count)), rng.uniform(0, 2 * np.pi, count)
    heights = slope / np.sqrt(count) / np.maximum(length(directions.T), frequency)
    return lambda u, v: np.sin(np.column_stack([u, v]) @ directions + phases) @ heights


def _leaf(rng: Generator) -> Sheet:
    wide, egg, cup = spread(rng, 0.25, 0.75), rng.uniform(-0.35, 0.35), rng.uniform(-0.6, 0.9)
    curl, tip = rng.uniform(0.15, 1) * pick(rng, [1, -1]), rng.uniform(0.6, 0.8)
    ripple = _waves(rng, 3, 3, pick(rng, [0, 0.3]))

    def sheet(u: Floats, v: Floats) -> Floats:
        x = np.multiply(u, wide * (1 - tip * v**2) * (1 + egg * v))
        return _bent(x, v, cup * x**2 / wide * 0.5 + ripple(x, v), curl)

    return sheet


def _curtain(rng: Generator) -> Sheet:
    tall, folds, phase = spread(rng, 0.6, 1.5), rng.uniform(3, 9), rng.uniform(0, 2 * np.pi)
    gather, sag, depth = rng.uniform(0, 0.25), rng.uniform(0, 0.2), rng.uniform(0.4, 1) / folds
    billow = _waves(rng, 3, 1.5, 0.4)

    def sheet(u: Floats, v: Floats) -> Floats:
        y = depth * np.sin(folds * u + phase + 0.5 * v) * (0.7 - 0.3 * v) + billow(u, v)
        return np.column_stack([u * (1 - gather * v), y, tall * v + sag * u**2])

    return sheet


def _drape(rng: Generator) -> Sheet:
    """Cloths, awnings, saddles and caps."""
    bow_x, bow_y, wide = rng.uniform(-0.7, 0.4), rng.uniform(-0.7, 0.1), spread(rng, 0.6, 1)
    roundness, wrinkles = pick(rng, [0, 0.85]), _waves(rng, 4, 3, pick(rng, [0, 0.35]))

    def sheet(u: Floats, v: Floats) -> Floats:
        x, y = _rounded(u, v, roundness)
        return np.column_stack([x * wide, y, bow_x * x**2 + bow_y * y**2 + wrinkles(x, y)])

    return sheet


def _shell(rng: Generator) -> Sheet:
    """Part of a surface of revolution: visors, fenders, capes and scallops."""
    sweep, flare, belly = rng.uniform(0.6, 2.4), rng.uniform(-0.4, 0.4), rng.uniform(-0.2, 0.4)
    tall, ribs = spread(rng, 0.5, 1.3), pick(rng, [0, 0, 0.05])

    def sheet(u: Floats, v: Floats) -> Floats:
        radius = (1 + flare * v) * (1 - belly * v**2) * (1 + ribs * np.cos(3 * np.pi * u))
        return np.column_stack([radius * np.sin(u * sweep), -radius * np.cos(u * sweep), v * tall])

    return sheet


def _terrain(rng: Generator) -> Sheet:
    hills, bumps = _waves(rng, 5, 2, rng.uniform(0.4, 1)), _waves(rng, 8, 5, rng.uniform(0, 0.35))
    wide = pick(rng, [1, spread(rng, 0.5, 1)])
    return lambda u, v: np.column_stack([u * wide, v, hills(u * wide, v) + bumps(u * wide, v)])


def _ribbon(rng: Generator) -> Sheet:
    wide, twist, curl = spread(rng, 0.1, 0.28), rng.uniform(-1.3, 1.3), rng.uniform(0.2, 2)

    def sheet(u: Floats, v: Floats) -> Floats:
        return _bent(u * wide * np.cos(twist * v), v, u * wide * np.sin(twist * v), curl)

    return sheet
