"""The clouds that users bring: exact samples, scans, and scans with every kind of fault."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from ..geometry import Floats, Indices, length, unit
from ..prepare.cloud import Cloud, cell_spacing, prepare_cloud
from ..prepare.neighbours import nearest
from ..shape import Shape
from ..spatial.rays import spread_axes
from ..triangles import Triangles
from .scanner import sample_evenly, scan


class Condition(Enum):
    EXACT = "exact"  # Every surface, hidden ones too, with its normals
    SAMPLED = "sampled"  # The same with light noise, and often without normals
    SCANNED = "scanned"  # What is visible from all round, at times with holes
    ONE_SIDED = "one-sided"
    NOISY = "noisy"  # Up to 2% of the size
    SPARSE = "sparse"
    UNEVEN = "uneven"
    SPLATS = "splats"


SHARES = dict(zip(Condition, (0.34, 0.08, 0.35, 0.04, 0.11, 0.04, 0.03, 0.01), strict=True))
SHOW_HIDDEN = (Condition.EXACT, Condition.SAMPLED)
# The rest go through the product's own cleaning. These it would hardly change, and it is slow.
READY = (*SHOW_HIDDEN, Condition.SCANNED, Condition.ONE_SIDED)


class Observed(NamedTuple):
    cloud: Cloud
    normals: Floats  # The true ones, of the points as they were drawn
    drawn: Floats | None = None  # Those points, if the cloud's are others
    is_partial: bool = False

    def true_normals(self, rows: Indices) -> Floats:
        if self.drawn is not None:
            rows = nearest(self.drawn, 1, of=self.cloud.points[rows])[1][..., 0]
        return self.normals[rows]


def observe(
    surface: Triangles, condition: Condition, cells: int, per_cell: int, rng: np.random.Generator
) -> Observed:
    """The prepared cloud that the network would be given."""
    size, count = float(np.ptp(surface.vertices, axis=0).max()), cells * per_cell
    exact, normals = _surface_points(surface, condition, count, size, rng)
    points = exact + rng.standard_normal(exact.shape) * _noise(condition, size, len(exact), rng)
    given = None
    if condition is Condition.EXACT:
        given = normals
    elif condition is not Condition.SPLATS and rng.random() < (
        0.5 if condition in SHOW_HIDDEN else 0.2
    ):
        given = unit(normals + rng.standard_normal(normals.shape) * rng.choice([0, 0.03, 0.1]))
    if condition in READY:
        spacing, is_measured = cell_spacing(points, cells), np.ones(len(points), bool)
        cloud = Cloud(points / spacing, given, 0, is_measured, cells, np.zeros(3), spacing, ())
        return Observed(cloud, normals, is_partial=condition is Condition.ONE_SIDED)

    strays = int(len(points) * rng.choice([0, 0.001, 0.01, 0.03]))
    points[:strays] = rng.uniform(exact.min(axis=0), exact.max(axis=0), (strays, 3))
    opacity = np.ones(len(points)) if condition is Condition.SPLATS else None
    cloud = prepare_cloud(Shape(points, given, opacity=opacity), cells, per_cell, rng)
    return Observed(cloud, normals, cloud.from_source(exact))


def _surface_points(
    surface: Triangles, condition: Condition, count: int, size: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    if condition in SHOW_HIDDEN:
        return sample_evenly(surface, count, rng)
    if condition is Condition.SPARSE:
        count = max(300, int(count * np.exp(rng.uniform(np.log(0.03), np.log(0.5)))))
    holes = int(rng.integers(1, 6)) if rng.random() < 0.12 else 0
    is_uneven = condition in (Condition.UNEVEN, Condition.SPLATS)
    drawn = 4 * count if is_uneven else count + count * holes // 16
    points, normals = scan(surface, _views(condition, rng), drawn, rng)
    kept = np.ones(len(points), bool)
    for centre in points[:holes]:
        kept &= length(points - centre) > size * rng.uniform(0.015, 0.07)
    if is_uneven:
        wave = np.sin(points @ rng.normal(0, 3 / size, 3) + rng.uniform(0, 2 * np.pi))
        kept &= rng.random(len(points)) < rng.uniform(3, 20) ** ((wave - wave.max()) / 2)
    rows = np.flatnonzero(kept)[: None if is_uneven else count]
    return points[rows], normals[rows]


def _views(condition: Condition, rng: np.random.Generator) -> Floats:
    if condition is Condition.ONE_SIDED:
        return unit(unit(rng.normal(size=3)) + rng.normal(0, 0.35, (rng.integers(1, 4), 3)))
    axes = spread_axes(int(rng.integers(4, 8))) @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    return unit(np.vstack([axes, -axes]) + rng.normal(0, 0.1, (2 * len(axes), 3)))


def _noise(condition: Condition, size: float, count: int, rng: np.random.Generator) -> Floats:
    """Each point's standard deviation."""
    low, high = {
        Condition.EXACT: (0, 0),
        Condition.NOISY: (0.004, rng.choice([0.012, 0.02])),
        Condition.SPLATS: (0.002, 0.008),
    }.get(condition, (0, 0.004))
    spread = rng.lognormal(0, 0.6, (count, 1)) if condition is Condition.SPLATS else np.ones((1, 1))
    return size * rng.uniform(low, high) * spread
