"""The demo's input: a simulated scan of a rubber duck, described by a distance function."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Ellipsoids, as centre and radii, that melt into one another.
BLOBS = (
    ((0.0, 0.0, 0.42), (0.85, 0.62, 0.5)),  # body
    ((-0.78, 0.0, 0.76), (0.24, 0.24, 0.26)),  # tail
    ((0.42, 0.0, 1.2), (0.42, 0.39, 0.4)),  # head
    ((0.86, 0.0, 1.12), (0.27, 0.23, 0.085)),  # bill
    ((-0.1, 0.53, 0.52), (0.46, 0.17, 0.24)),  # wings
    ((-0.1, -0.53, 0.52), (0.46, 0.17, 0.24)),
)
MELT = 0.03


def duck_scan(count: int = 20_000, noise: float = 0.002, seed: int = 0) -> Array:
    """Slightly noisy points with no normals, as a scanner gives them. Z is up."""
    rng = np.random.default_rng(seed)
    points = rng.uniform((-1.2, -0.9, -0.1), (1.3, 0.9, 1.8), (50 * count, 3))
    points = points[np.abs(_distance(points)) < 0.015][:count]
    for _ in range(3):
        slope = np.column_stack([_distance(points + step) for step in 1e-4 * np.eye(3)])
        distance = _distance(points)[:, None]
        slope = (slope - distance) / 1e-4
        points -= slope * distance / (slope**2).sum(axis=1, keepdims=True)
    return points + rng.normal(0, noise, points.shape)


def _distance(points: Array) -> Array:
    """Roughly the signed distance to the duck, whose base is cut flat."""
    melted = np.full(len(points), -np.inf)
    for centre, radii in BLOBS:
        scaled = (points - centre) / radii
        size = np.linalg.norm(scaled, axis=1)
        distance = size * (size - 1) / np.linalg.norm(scaled / radii, axis=1)
        melted = np.logaddexp(melted, -distance / MELT)
    return np.maximum(-MELT * melted, 0.04 - points[:, 2])
