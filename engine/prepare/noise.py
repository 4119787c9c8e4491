"""Measures a cloud's noise, and smooths away what the model was not trained on."""

from typing import Any, NamedTuple

import numpy as np

from ..geometry import Floats, dot
from .neighbours import nearest, principal_axes
from .points import Points

PROBES = 192
GROUP_SIZES = (24, 48, 96, 192, 384)
SMALLEST_GROUP = 10
THIN = 0.36  # Thickness over width, below which a group of points is clearly a surface.
OVERLAP = 16  # The most groups that a point is in, on average
PATCHES_PER_POINT = 4


class Noise(NamedTuple):
    deviation: float
    group_size: int  # The neighbours that it takes to see the surface through it
    thickness: float  # Of the flattest groups of neighbours, over their width


def measure_noise(points: Points) -> Noise:
    sizes = [size for size in GROUP_SIZES if size <= len(points) // 32] or [SMALLEST_GROUP]
    thickness = list[float]()
    for size in sizes:
        near = nearest(points.tree, size, of=points.positions[:PROBES])[1]
        spread = principal_axes(points.positions[near])[0]
        # Creases and thin walls thicken many groups, so the thinner ones are believed.
        thickness.append(float(np.quantile(spread[:, 0] / (spread[:, 1] + 1e-30), 0.3)))
        if thickness[-1] < THIN:
            break
    size = sizes[np.argmax(np.array(thickness) <= max(THIN, 1.1 * min(thickness)))]
    groups = points.positions[near]
    heights = _QuadricPatches(groups[:, :size]).heights(groups[:, :size], np.s_[:, None])
    noise = np.quantile(np.sqrt((heights**2).sum(axis=1) / (size - 6)), 0.3)
    if points.normals is not None:
        # Normals show that close surfaces are two, where positions alone suggest one noisy one.
        between = (points.normals[near[:, :1]] + points.normals[near[:, 1:6]]) / 2
        noise = min(noise, 3 * np.median(np.abs(dot(groups[:, 1:6] - groups[:, :1], between))))
    return Noise(float(noise), size, min(thickness))


def smooth(points: Floats, sample_size: int, group_size: int) -> Floats:
    """Moves each point onto curved patches, each fitted to a group of the first few points."""
    sample = points[:sample_size]
    seeds = sample[: len(sample) * OVERLAP // max(group_size, 6 * OVERLAP)]
    patches = _QuadricPatches(sample[nearest(sample, group_size, of=seeds)[1]])
    distance, patch = nearest(patches.centres, PATCHES_PER_POINT, of=points)
    weight = 1 / (distance**2 + 0.1 * distance[:, -1:] ** 2 + 1e-30)
    drop = weight * patches.heights(points[:, None], patch) / weight.sum(axis=1, keepdims=True)
    return points - np.einsum("np,npk->nk", drop, patches.axes[patch, :, 0])


class _QuadricPatches:
    """A height field of degree two for each of (n, k, 3) groups of points."""

    def __init__(self, groups: Floats) -> None:
        spread, self.axes = principal_axes(groups)
        self.centres, self._widths = groups.mean(axis=1), spread[:, 2] + 1e-30
        height, terms = self._local(groups, np.s_[:, None])
        system = terms.transpose(0, 2, 1) @ terms + 1e-3 * np.eye(6)
        moments = terms.transpose(0, 2, 1) @ height[..., None]
        self._factors = np.linalg.solve(system, moments)[..., 0]

    def heights(self, points: Floats, patch: Any) -> Floats:
        """Of points over the patches that the index `patch` picks."""
        height, terms = self._local(points, patch)
        return height - dot(terms, self._factors[patch])

    def _local(self, points: Floats, patch: Any) -> tuple[Floats, Floats]:
        local = np.einsum("...k,...kj->j...", points - self.centres[patch], self.axes[patch])
        u, v = local[1:] / self._widths[patch]
        return local[0], np.stack([np.ones_like(u), u, v, u * u, u * v, v * v], axis=-1)
