"""The rules for editing half of a symmetric mesh, so that it still welds to its mirror image.

The half has x ≥ 0, and its seam is the vertices with x exactly 0. An edge between two of those must
be a border of the half, or it would have four faces in the whole. The exception is a flat part that
lies wholly in the plane, and so is its own image. Against any other target, the rules do nothing.
"""

import numpy as np

from ..geometry import Floats, Indices, Mask
from ..surface import Surface
from ..target import Target
from .equations import Equations

GAP = 0.005  # Other vertices come no nearer to the plane.
PIN = 1e6


class HalfTarget(Target):
    """The points with x ≥ 0."""


def on_seam(vertices: Floats, target: Target) -> Mask:
    return (vertices[:, 0] == 0) & isinstance(target, HalfTarget)


def spent(surface: Surface, target: Target) -> float:
    """The vertices that count against the budget. Two halves share those of the seam."""
    return len(surface.vertices) - np.count_nonzero(on_seam(surface.vertices, target)) / 2


def held(before: Floats, after: Floats, target: Target) -> Floats:
    """The positions `after` a move, with none joining, leaving or crossing the seam."""
    if not isinstance(target, HalfTarget):
        return after
    x = np.maximum(after[:, 0], np.minimum(before[:, 0], GAP)) * (before[:, 0] != 0)
    return np.column_stack([x, after[:, 1:]])


def pinning(surface: Surface, target: Target) -> Equations:
    seam = np.flatnonzero(on_seam(surface.vertices, target))
    ones = np.ones(len(seam))
    return Equations(seam[:, None], ones[:, None], np.outer(ones, [1, 0, 0]), 0 * ones, PIN * ones)


def collapse_keeps_seam(surface: Surface, target: Target, edge: Indices) -> Mask:
    seam = on_seam(surface.vertices, target)
    if not seam.any():
        return np.ones(len(edge), bool)
    start, end = surface.starts, surface.ends
    a, b, twin = start[edge], end[edge], surface.twins[edge]
    links = np.append(start, end[surface.twins < 0]), np.append(end, start[surface.twins < 0])
    valence, to_seam = np.bincount(links[0]), np.bincount(links[0], seam[links[1]])
    # A vertex that joins the seam may bring no edge to it, but for those of the faces that go.
    corners = 1 * seam[surface.apexes[edge]] + (twin >= 0) * seam[surface.apexes[twin]]
    joining = np.where(seam[a], b, a)
    may_join = (to_seam[joining] == 1 + corners) & (to_seam[joining] < valence[joining])
    # Where the seam is one edge long, the halves would be left touching at a point.
    may_shorten = to_seam[a] + to_seam[b] > 2
    return np.where(seam[a] & seam[b], may_shorten, may_join | ~seam[a] & ~seam[b])


def flip_keeps_seam(surface: Surface, target: Target, turned: Indices) -> Mask:
    """For the (n, 2, 3) faces that flips would give."""
    seam = on_seam(surface.vertices, target)[turned]
    return ~(seam[:, 0, 1] & seam[:, 0, 2]) | seam.all(axis=(1, 2))


def surgery_keeps_seam(before: Surface, after: Surface, target: Target) -> bool:
    """Whether a larger edit left a half that welds, and opened no hole in the whole."""
    if not isinstance(target, HalfTarget):
        return True
    seam = on_seam(after.vertices, target)
    start, end = after.starts, after.ends
    along = seam[start] & seam[end]
    is_flat = np.repeat(flat_faces(after), 3)
    welds = not (along & (after.twins >= 0) & ~is_flat).any() and (after.vertices[:, 0] >= 0).all()
    is_joined = np.isin(np.flatnonzero(seam), [start[along], end[along]]).all()
    return bool(welds and is_joined and _open_edges(after) <= _open_edges(before))


def flat_faces(half: Surface) -> Mask:
    """Those of the parts that lie wholly in the plane."""
    return (np.bincount(half.parts, half.vertices[half.faces, 0].any(axis=1)) == 0)[half.parts]


def _open_edges(half: Surface) -> int:
    start, end = half.vertices[half.starts, 0], half.vertices[half.ends, 0]
    return int(np.count_nonzero((half.twins < 0) & (start + end > 0)))
