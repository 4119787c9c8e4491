"""Extruded outlines with fillets, bevels, steps and recesses."""

from collections.abc import Callable

import manifold3d
import numpy as np
from manifold3d import Manifold
from numpy.random import Generator

from ...geometry import Floats, dot, length, unit
from .choices import pick, spread
from .quads import circle, grid_quads, split_quads

# Builds a solid with so many segments to a quarter circle. At 0 it drops bevels and small features.
Design = Callable[[int], Manifold]


def rectangle(width: float, depth: float) -> Floats:
    return np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]]) * [width / 2, depth / 2]


def filleted(corners: Floats, radius: float, segments: int, inset: float = 0) -> Floats:
    """An anticlockwise outline, moved inward. Its number of points does not depend on `inset`."""
    leaving = unit(np.roll(corners, -1, axis=0) - corners)
    arriving = np.roll(leaving, 1, axis=0)
    before, after = (side[:, ::-1] * [-1, 1] for side in (arriving, leaving))
    mitre = (before + after) / (1 + dot(before, after))[:, None]
    if not radius or not segments:
        return corners + mitre * inset
    turn = np.arctan2(dot(before, leaving), dot(arriving, leaving))
    signed = radius * np.sign(turn)
    counts = np.maximum(np.rint(segments * np.abs(turn) / (np.pi / 2)), 1).astype(np.int64)
    corner = np.repeat(np.arange(len(corners)), counts + 1)
    share = np.concatenate([np.arange(count + 1) / count for count in counts])
    angle = np.arctan2(before[corner, 1], before[corner, 0]) + turn[corner] * share
    spokes = np.column_stack([np.cos(angle), np.sin(angle)])
    return (corners + mitre * signed[:, None])[corner] - spokes * (signed[corner, None] - inset)


def prism(rng: Generator) -> Design:
    corners, margin = _outline(rng)
    shortest = length(corners - np.roll(corners, 1, axis=0)).min()
    radius = min(margin, shortest * 0.3) * rng.uniform(0.7, 1) * (rng.random() < 0.5)
    radius *= radius > 0.09
    reach = radius * 0.55 if radius else margin * 0.8  # How far in the outline can move
    height, bevel = spread(rng, 0.3, 2), min(reach, spread(rng, 0.05, 0.16))
    is_round, top = rng.random() < 0.45, pick(rng, ["bevel", "bevel", "recess", "step"])
    top = top if reach > 0.08 else "bevel"
    has_foot, depth = rng.random() < 0.6, rng.uniform(0.25, 0.8)
    is_smooth, turned = rng.random() < 0.75, rng.random() < 0.4

    def design(detail: int) -> Manifold:
        segments = detail if is_smooth else min(detail, 1)
        cuts = int(min(segments if is_round else 1, bevel / (0.03 if detail < 8 else 0.012)))
        angle = np.linspace(0, np.pi / 2, max(cuts, 1) + 1)
        edge = np.column_stack([1 - np.sin(angle), 1 - np.cos(angle)]) * min(
            bevel, height * depth / 2
        )
        edge = edge if detail else np.zeros((1, 2))
        ending = {
            "bevel": edge[::-1] * [1, -1] + [0, height],
            "recess": [[0, height], [reach, height], [reach, height * depth]],
            "step": [[0, height * depth], [reach, height * depth], [reach, height + 0.05]],
        }[top]
        profile = np.vstack([edge if has_foot or top != "bevel" else [[0, 0]], ending])
        rings = np.array([filleted(corners, radius, segments, inset) for inset in profile[:, 0]])
        return _loft(rings, profile[:, 1]).rotate((90 * turned, 0, 0))

    return design


def _loft(rings: Floats, heights: Floats) -> Manifold:
    index = np.arange(rings[..., 0].size).reshape(len(rings), -1)
    vertices = np.column_stack([rings.reshape(-1, 2), np.repeat(heights, index.shape[1])])
    wall = split_quads(vertices, grid_quads(np.column_stack([index, index[:, 0]]))).faces
    bottom, top = (index[end][manifold3d.triangulate([rings[end]])] for end in (0, -1))
    faces = np.vstack([wall, bottom[:, ::-1], top])
    return Manifold(manifold3d.Mesh64(vertices, faces.astype(np.uint64)))


def _outline(rng: Generator) -> tuple[Floats, float]:
    """Anticlockwise corners, about 2 across, and how far they can safely move inward."""
    deep, bar, count = spread(rng, 1.2, 2), rng.uniform(0.35, 0.55), int(rng.integers(5, 10))
    kind = rng.random()
    if kind < 0.3:
        return rectangle(2, deep * rng.uniform(0.6, 1)), 0.3
    if kind < 0.42:
        return circle(pick(rng, [3, 5, 6, 6, 8])), 0.25
    if kind < 0.5:
        return circle(2 * count) * np.tile([1, rng.uniform(0.55, 0.75)], count)[:, None], 0.09
    if kind < 0.6:
        teeth = count + 2
        return circle(4 * teeth) * np.tile([1, 1, 0.78, 0.78], teeth)[:, None], 0.05
    if kind < 0.68:
        return np.array([[0, 0], [2, 0], [2, bar], [bar, bar], [bar, deep], [0, deep]]), bar * 0.4
    low, high, half = deep / 2 - bar / 2, deep / 2 + bar / 2, bar * 0.6
    halves: list[list[list[float]]] = [
        [[1, 0], [1, bar], [half, bar], [half, deep]],
        [[1, 0], [1, deep], [1 - bar, deep], [1 - bar, bar]],
        [[1, 0], [1, bar], [half, bar], [half, deep], [1, deep], [1, deep + bar]],
        [[half, 0], [half, low], [1, low], [1, high], [half, high], [half, deep]],
        [[1, 0], [1, bar], [bar, deep]],
    ]
    right = np.array(pick(rng, halves))
    return np.vstack([right, right[::-1] * [-1, 1]]), bar * 0.4
