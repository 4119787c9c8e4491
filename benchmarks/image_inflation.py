"""The baseline for pictures: the silhouette, blown up like a balloon."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from meshflow_addon.engine.geometry import Floats, Mask, vertices_of
from meshflow_addon.engine.triangles import Triangles


class Balloon:
    def __init__(self, silhouette: Mask) -> None:
        """`silhouette` is square. Each of its pixels becomes a quad in front, and one behind."""
        side = len(silhouette) + 1
        rows, columns = np.nonzero(silhouette)
        quads = (rows * side + columns)[:, None] + [0, side, side + 1, 1]
        is_used = vertices_of(quads, side**2)
        is_inner = np.bincount(quads.ravel(), minlength=side**2) == 4

        # With a Laplacian of -4, and 0 on the rim, a disc's root is a hemisphere.
        line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (side, side))
        laplacian = sparse.kronsum(line, line, "csr")[is_inner][:, is_inner]
        squares = np.zeros(side**2)
        squares[is_inner] = spsolve(laplacian, np.full(is_inner.sum(), 4.0))
        self.height: Floats = np.sqrt(squares[is_used]) / (side - 1)
        self.down, self.across = (
            np.array(np.divmod(np.flatnonzero(is_used), side)) / (side - 1) - 0.5
        )
        self.faces = (np.cumsum(is_used) - 1)[quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]

    def inflated(self, thickness: float, roundness: float) -> Triangles:
        """A `roundness` under 1 makes it boxier."""
        peak = self.height.max()
        height = thickness * peak * (self.height / max(peak, 1e-9)) ** roundness
        halves = [np.column_stack([self.across, sign * height, -self.down]) for sign in (-1, 1)]
        return Triangles(
            np.vstack(halves), np.vstack([self.faces, self.faces[:, ::-1] + len(height)])
        )
