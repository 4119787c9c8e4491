"""Makes a raw cloud into an even, smooth sample of a surface."""

from typing import NamedTuple

import numpy as np

from ..limits import MIN_POINTS
from .density import even_out, is_uneven
from .noise import THIN, measure_noise, smooth
from .points import Points
from .sampling import Warn
from .skin import outer_skin
from .strays import without_strays

FEWEST_JUDGED, USUAL_JUDGED = 2_000, 16_384  # In a sparser cloud, shape cannot be told from noise.
# As a share of the size, at the usual number of points. Smoothing less noise loses shape.
TOLERATED_NOISE = 0.015
SMOOTHED = 0.7  # The share of the noise that is still mistaken for shape after smoothing
THICK, THICK_SPLATS = 0.62, 0.3
FAINTEST, FAINTEST_SPLATS = 0.2, 0.015  # A few large splats can stand for a whole plain area.
SPLAT_THINNING = 4


class Cleaned(NamedTuple):
    measured: Points
    interpolated: Points
    noise: float


def clean(
    points: Points, are_splats: bool, count: int, rng: np.random.Generator, warn: Warn
) -> Cleaned:
    """Gives about `count` points in all."""
    sample = points.first(count)
    judged, noise = count, measure_noise(sample)
    if noise.thickness > THIN and len(sample) > USUAL_JUDGED:
        # With fewer points, the same number of neighbours sees through more noise.
        judged, noise = USUAL_JUDGED, measure_noise(points[:USUAL_JUDGED])
    can_judge = len(points) >= FEWEST_JUDGED
    is_thick = noise.thickness > (THICK_SPLATS if are_splats else THICK)
    if can_judge and is_thick and points.normals is None:
        skin = _skin(points, are_splats, rng, warn)
        if len(skin) >= MIN_POINTS:
            points, sample, noise = skin, skin.first(count), measure_noise(skin)
    if not is_uneven(sample):
        points = sample

    points, distance, near = without_strays(points, warn)
    size, deviation = max(np.ptp(axis) for axis in points.positions.T), noise.deviation
    if can_judge and deviation > TOLERATED_NOISE * size * min(1, USUAL_JUDGED / count) ** 0.5:
        for _ in range(2):
            points = Points(smooth(points.positions, judged, noise.group_size), points.normals)
        deviation *= SMOOTHED
    return Cleaned(*even_out(points, distance, near, count, rng), deviation)


def _skin(points: Points, are_splats: bool, rng: np.random.Generator, warn: Warn) -> Points:
    if are_splats:  # They crowd where there is texture, which says nothing about the shape.
        points = even_out(*without_strays(points, warn), len(points) // SPLAT_THINNING, rng)[0]
    else:
        warn("The points fill a volume rather than lie on a surface, so their outer skin was used.")
    skin = outer_skin(points.positions, FAINTEST_SPLATS if are_splats else FAINTEST)
    return skin[rng.permutation(len(skin))]
