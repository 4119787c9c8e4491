"""Finds the faces of a mesh that pass through each other."""

import numpy as np

from ..geometry import Floats, Indices, Mask, dot, face_cross, unit
from .tree import BoxTree


def crossing_pairs(
    vertices: Floats, faces: Indices, margin: float, among: Indices | None = None
) -> Indices:
    """Sorted (n, 2) pairs of faces where a side of one pierces the inside of the other.

    The side's ends must be over `margin` from the other face's plane, and the spot it pierces over
    `margin` inside that face, so faces that only touch or lie in one plane do not cross. With
    `among`, only the pairs that include one of those faces are found.
    """
    chosen = np.arange(len(faces)) if among is None else np.unique(among)
    found = [np.empty((0, 2), np.int64)]
    if not len(chosen):
        return found[0]
    vertices = vertices.astype(np.float64, copy=False)
    tree = BoxTree(vertices, faces)
    corners, normals = vertices[faces], unit(face_cross(vertices, faces))
    columns, normal_columns = corners.transpose(2, 1, 0).copy(), normals.T.copy()

    def heights(source: Indices, target: Indices) -> Floats:
        """(3, n) heights of the sources' corners over the targets' planes."""
        offsets = columns.take(source, axis=2) - columns[:, :1].take(target, axis=2)
        return np.einsum("kcn,kn->cn", offsets, normal_columns.take(target, axis=1))

    # Two chosen faces find each other, and only the earlier one keeps the pair.
    turn = np.full(len(faces), len(chosen))
    turn[chosen] = np.arange(len(chosen))
    for query, other in tree.in_boxes(tree.low[chosen], tree.high[chosen]):
        kept = np.flatnonzero(query < turn.take(other))
        own, other = chosen.take(query.take(kept)), other.take(kept)
        source, target = np.concatenate([own, other]), np.concatenate([other, own])
        height = heights(source, target)
        rows = np.flatnonzero((height.min(axis=0) < -margin) & (height.max(axis=0) > margin))
        source, target = source[rows], target[rows]
        hit = _pierces(corners[source], height.T[rows], corners[target], normals[target], margin)
        found.append(np.column_stack([source[hit], target[hit]]))
    return np.unique(np.sort(np.vstack(found), axis=1), axis=0)


def _pierces(
    sources: Floats, height: Floats, targets: Floats, normals: Floats, margin: float
) -> Mask:
    """For (n, 3, 3) triangles, given the (n, 3) heights of the sources over their targets."""
    row, below, above = np.nonzero((height < -margin)[:, :, None] & (height > margin)[:, None])
    start, end = sources[row, below], sources[row, above]
    share = height[row, below] / (height[row, below] - height[row, above])
    spot = start + share[:, None] * (end - start)
    targets = targets[row]
    inward = unit(np.cross(normals[row, None], targets[:, [1, 2, 0]] - targets))
    hit = np.zeros(len(sources), bool)
    hit[row[(dot(spot[:, None] - targets, inward) > margin).all(axis=1)]] = True
    return hit
