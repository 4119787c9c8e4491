"""Grids and boxes of quads, which are (q, 4) indices wound outward, and their triangles."""

from functools import lru_cache

import numpy as np

from ...geometry import Floats, Indices, Mask, dot
from ...triangles import Triangles

MIRROR = np.array([-1.0, 1, 1])


def split_quads(vertices: Floats, quads: Indices) -> Triangles:
    """Cuts along the shorter diagonal. A quad that repeats a corner is one triangle."""
    a, b, c, d = vertices.take(quads.T, axis=0)
    # The margin makes equal diagonals all fall one way, whatever the rounding.
    turned = dot(a - c, a - c) > dot(b - d, b - d) * (1 + 1e-6)
    faces = np.where(turned[:, None], quads[:, [1, 2, 3, 1, 3, 0]], quads[:, [0, 1, 2, 0, 2, 3]])
    faces = faces.reshape(-1, 3)
    first, second, third = faces.T
    return Triangles(vertices, faces[(first != second) & (second != third) & (third != first)])


def grid_quads(index: Indices) -> Indices:
    """Joins a table of vertex numbers. Faces point along (next column) x (next row)."""
    corners = [index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]]
    return np.stack(corners, axis=-1).reshape(-1, 4)


def skin_rings(rings: Floats, tips: Floats | None) -> Triangles:
    """A tube through (rings, sides, 3) points, closed by fans to two tips, or else into a loop."""
    vertices = rings.reshape(-1, 3)
    count, sides = len(vertices), rings.shape[1]
    index = np.arange(count).reshape(-1, sides)
    if tips is None:
        index = np.vstack([index, index[0]])
    else:
        index = np.vstack([np.full(sides, count), index, np.full(sides, count + 1)])
        vertices = np.vstack([vertices, tips])
    return split_quads(vertices, grid_quads(np.column_stack([index, index[:, 0]])))


def voxel_quads(filled: Mask) -> tuple[Indices, Indices]:
    """The skin of the filled cells: (v, 3) lattice points and quads."""
    padded = np.pad(filled, 1).astype(np.int8)
    corners = []
    for axis in range(3):
        u, v = np.eye(3, dtype=np.int64)[[(axis + 1) % 3, (axis + 2) % 3]]
        square = np.array([0 * u, u, u + v, v])
        change = np.diff(padded, axis=axis)
        for sign in (1, -1):
            corners.append((np.argwhere(change == -sign) - u - v)[:, None] + square[::sign])
    lattice = tuple(size + 1 for size in filled.shape)
    keys = np.ravel_multi_index(tuple(np.vstack(corners).reshape(-1, 3).T), lattice)
    used, quads = np.unique(keys, return_inverse=True)
    return np.column_stack(np.unravel_index(used, lattice)), quads.reshape(-1, 4)


@lru_cache(maxsize=128)
def box_quads(x: int, y: int, z: int) -> tuple[Indices, Indices]:
    """The skin of a box of so many cells. Callers share the arrays, so they are read-only."""
    lattice, quads = voxel_quads(np.ones((x, y, z), bool))
    lattice.flags.writeable = quads.flags.writeable = False
    return lattice, quads


def circle(sides: int) -> Floats:
    """(sides, 2) points, anticlockwise from the x axis."""
    angle = np.arange(sides) * 2 * np.pi / sides
    return np.column_stack([np.cos(angle), np.sin(angle)])
