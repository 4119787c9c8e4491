"""Brings a cloud to the even density that the model was trained on."""

import numpy as np

from ..geometry import Floats, Indices
from .interpolation import interpolate
from .neighbours import area_per_point, nearest
from .points import Points

PROBES = 512
TOLERATED = 2.0  # The model copes with this many times too many points, or too few.
MOST_COPIES = 12.0  # Relative to the cloud as a whole


def is_uneven(points: Points) -> bool:
    area = area_per_point(nearest(points.tree, 25, of=points.positions[:PROBES])[0])
    return bool(np.quantile(area, 0.95) > 2.5 * np.quantile(area, 0.4))


def even_out(
    points: Points, distance: Floats, near: Indices, count: int, rng: np.random.Generator
) -> tuple[Points, Points]:
    """About `count` points in all: those kept, and new ones where they are sparse."""
    # A neighbourhood's own estimate is too noisy, and would add holes to an even cloud.
    area = area_per_point(distance)[near].mean(axis=1)
    area = area.clip(max=MOST_COPIES * area.mean())
    wanted = area * count / area.sum()
    kept = rng.random(len(points)) < wanted * (TOLERATED if len(points) <= count else 1)
    copies = np.where(wanted > TOLERATED, wanted - 1, 0)
    return points[kept], interpolate(points, distance, near, copies, rng)
