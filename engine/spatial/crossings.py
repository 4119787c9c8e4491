"""Finds the faces of a mesh that pass through each other."""

import numpy as np

from ..geometry import Floats, Indices, Mask, cross, dot, take, undirected_keys, unit
from .tree import BoxTree, Pairs

FEW_PAIRS = 2**20  # Up to this many, comparing every box is quicker than building a tree.
GRAZING = 1e-6  # Faces at a smaller angle lie in one plane.


def crossing_pairs(
    vertices: Floats, faces: Indices, margin: float, among: Indices | None = None
) -> Indices:
    """Sorted (n, 2) pairs of faces where a side of one pierces the inside of the other.

    The side's ends must be over `margin` from the other face's plane, and the spot it pierces over
    `margin` inside that face, so faces that only touch or lie in one plane do not cross. With
    `among`, only the pairs that include one of those faces are found.
    """
    chosen = np.arange(len(faces)) if among is None else np.unique(among)
    if not len(chosen):
        return np.empty((0, 2), np.int64)
    vertices = vertices.astype(np.float64, copy=False)
    corners = take(vertices, faces)
    normals = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))

    def heights(source: Indices, target: Indices) -> Floats:
        """(n, 3) heights of the sources' corners over the targets' planes."""
        offsets = take(corners, source) - take(corners[:, :1], target)
        return np.einsum("nck,nk->nc", offsets, take(normals, target))

    def straddles(height: Floats, by: float) -> Mask:
        return (height.min(axis=1) < -by) & (height.max(axis=1) > by)

    found: list[Indices] = [np.empty(0, np.int64)]
    # Two chosen faces find each other, and only the earlier one keeps the pair.
    turn = np.full(len(faces), len(chosen))
    turn[chosen] = np.arange(len(chosen))
    for query, other in _touching_boxes(vertices, faces, chosen):
        kept = np.flatnonzero(query < turn[other])
        own, other = chosen[query[kept]], other[kept]
        for _ in range(2):  # Each must reach through the other's plane.
            kept = np.flatnonzero(straddles(heights(own, other), GRAZING * margin))
            own, other = other[kept], own[kept]
        source, target = np.concatenate([own, other]), np.concatenate([other, own])
        triangles = take(corners, source), take(corners, target)
        hit = _pierces(*triangles, heights(source, target), take(normals, target), margin)
        found.append(undirected_keys(source[hit], target[hit]))
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), 1 << 32))


def _touching_boxes(vertices: Floats, faces: Indices, chosen: Indices) -> Pairs:
    corners = take(vertices, faces)
    low, high = corners.min(axis=1), corners.max(axis=1)
    if len(chosen) * len(faces) > FEW_PAIRS:
        return BoxTree(vertices, faces).in_boxes(low[chosen], high[chosen])
    touches = np.ones((len(chosen), len(faces)), bool)
    for lows, highs in zip(low.T.astype(np.float32), high.T.astype(np.float32), strict=True):
        touches &= (lows[chosen, None] <= highs) & (highs[chosen, None] >= lows)
    return iter([np.divmod(np.flatnonzero(touches), len(faces))])


def _pierces(
    sources: Floats, targets: Floats, height: Floats, normals: Floats, margin: float
) -> Indices:
    """Which of (n, 3, 3) triangles do, given their (n, 3) heights over their targets."""
    row, below, above = np.nonzero((height < -margin)[:, :, None] & (height > margin)[:, None])
    start, end = sources[row, below], sources[row, above]
    share = height[row, below] / (height[row, below] - height[row, above])
    spot, targets = start + share[:, None] * (end - start), take(targets, row)
    inward = unit(cross(take(normals, row)[:, None], targets[:, [1, 2, 0]] - targets))
    return row[(dot(spot[:, None] - targets, inward) > margin).all(axis=1)]
