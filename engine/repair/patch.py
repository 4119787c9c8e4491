"""Finds a manifold surface's holes, and the faces that would close each."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry import Floats, Indices, Mask, cross, dot, length, unit
from ..surface import Surface

LONGEST_LOOP = 96  # The best patch takes cubic time, so longer loops are halved first.
TURN_COST = 0.2  # Favours carrying on smoothly. At a sharp rim it can leave thin folded faces.
FORBIDDEN = 1e12


def border_loops(surface: Surface) -> Iterator[Indices]:
    """Each hole's half-edges, in the order that a patch runs: against their direction."""
    start, end = surface.starts, surface.ends
    border = np.flatnonzero(surface.twins < 0)
    arriving = dict(zip(end[border].tolist(), border.tolist(), strict=True))
    while arriving:
        loop = [arriving.popitem()[1]]
        while (before := arriving.pop(int(start[loop[-1]]), None)) is not None:
            loop.append(before)
        yield np.array(loop)


def patch_for(surface: Surface, loop: Indices) -> Indices | None:
    """The smallest, smoothest faces on the loop's own vertices, or None if no valid ones exist."""
    start, end = surface.starts, surface.ends
    ring = end[loop]
    if len(loop) == 3 and np.ptp(loop // 3) == 0:
        return None  # A lone triangle
    place = np.full(len(surface.vertices), -1)
    place[ring] = np.arange(len(ring))
    chords = (place[start] >= 0) & (place[end] >= 0)
    joined = np.zeros((len(ring),) * 2, bool)
    joined[place[start[chords]], place[end[chords]]] = True
    faces = _triangulate(surface.vertices[ring], surface.face_normals[loop // 3], joined | joined.T)
    return None if faces is None else ring[faces]


def with_patches(surface: Surface, loops: list[Indices], patches: list[Indices | None]) -> Surface:
    """A loop without a patch is closed by a fan round a new vertex."""
    start, end = surface.starts, surface.ends
    vertices, normals, faces = [surface.vertices], [surface.normals], [surface.faces]
    for loop, patch in zip(loops, patches, strict=True):
        if patch is None:
            centre = np.full(len(loop), len(surface.vertices) + len(vertices) - 1)
            patch = np.column_stack([end[loop], start[loop], centre])
            facing = unit(surface.face_normals[loop // 3].sum(axis=0, keepdims=True))
            vertices.append(surface.vertices[end[loop]].mean(axis=0) - 0.05 * facing)
            normals.append(-facing)
        faces.append(patch)
    return Surface(np.vstack(vertices), np.vstack(normals), np.vstack(faces))


def _triangulate(points: Floats, beside: Floats, joined: Mask) -> Indices | None:
    """`beside` is the normal of the face along each side, and `joined` the edges that exist."""
    count = len(points)
    if count > LONGEST_LOOP:
        return _in_halves(points, beside, joined)
    # cost[i, j] is that of closing the stretch from i to j, and apex[i, j] its last face's corner.
    cost, apex = np.zeros((count, count)), np.zeros((count, count), np.int64)
    for span in range(2, count):
        first = np.arange(count - span)[:, None]
        middle, last = first + np.arange(1, span), first + span
        chord = points[last] - points[first]
        crosses = cross(points[middle] - points[first], chord)
        options = cost[first, middle] + cost[middle, last] + length(crosses) / 2
        options += 1e-3 * dot(chord, chord)  # On a flat hole, all patches have the same area.
        for column, side in ((0, first[:, 0]), (-1, last[:, 0] - 1)):
            turn = 1 - dot(unit(crosses[:, column]), beside[side])
            options[:, column] += TURN_COST * length(crosses[:, column]) * turn**2
        if span < count - 1:
            options += FORBIDDEN * joined[first, last]
        cost[first, last] = options.min(axis=1, keepdims=True)
        apex[first, last] = first + 1 + options.argmin(axis=1, keepdims=True)
    if cost[0, -1] >= FORBIDDEN:
        return None
    faces, stretches = [], [(0, count - 1)]
    while stretches:
        low, high = stretches.pop()
        if high - low > 1:
            faces.append((low, apex[low, high], high))
            stretches += [(low, apex[low, high]), (apex[low, high], high)]
    return np.array(faces)


def _in_halves(points: Floats, beside: Floats, joined: Mask) -> Indices | None:
    """Cuts the loop where it is narrowest for the length that the cut saves."""
    count = len(points)
    apart = np.abs(np.arange(count)[:, None] - np.arange(count))
    apart = np.minimum(apart, count - apart)
    # A cut should leave both its ends squarely into the hole, not along or across its rim.
    following, gaps = np.roll(points, -1, axis=0), cdist(points, points)
    facing = cross(points - points[0], following - points[0]).sum(axis=0)
    inward = unit(cross(facing, following - np.roll(points, 1, axis=0)))
    square = (inward @ points.T - dot(inward, points)[:, None]) / (gaps + 1e-12)
    narrowness = gaps / (apart + 1) / np.minimum(square, square.T).clip(min=0.01)
    narrowness[joined | (apart < count // 8)] = np.inf
    low, high = sorted(divmod(int(narrowness.argmin()), count))
    faces = []
    for half in (np.arange(low, high + 1), np.arange(high, count + low + 1) % count):
        found = _triangulate(points[half], beside[half], joined[np.ix_(half, half)])
        if found is None:
            return None
        faces.append(half[found])
    return np.vstack(faces)
