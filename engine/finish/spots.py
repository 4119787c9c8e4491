"""Finds each point's nearest spot on a mesh, starting from a face close to it."""

import numpy as np

from ..geometry import Floats, Indices, Mask, blend, dot, length, next_half_edge, take
from ..groups import least_of_each
from ..spatial.planes import Places
from ..surface import Surface

WALK_STEPS = 8
ARRIVED = 0.1  # A point goes on only if another face could be this much nearer.
LEAST_GAIN = 1e-12


def nearest_spots(
    surface: Surface, points: Floats, facing: Floats, face: Indices
) -> tuple[Indices, Floats, Floats]:
    """Each point's face, barycentric weights on it, and distance, which is negative behind it.

    `facing` is the points' normals, as lengths. A face turned away counts as that much further.
    """
    planes = surface.planes
    margins, heights = planes.project(points, face)
    # Most points are nearer to their face than to any of its sides, and stay.
    unsure = np.flatnonzero(margins.min(axis=1) <= np.abs(heights))
    places = _walk(surface, take(points, unsure), take(facing, unsure), face[unsure])
    face, heights = face.copy(), heights.copy()
    moved = unsure[places.side // 3 != face[unsure]]
    face[unsure], heights[unsure] = places.side // 3, places.height
    margins[moved] = planes.project(take(points, moved), face[moved])[0]
    weights = planes.weights(margins, face)

    outside = places.margin <= 0
    point, side, share = unsure[outside], places.side[outside], places.share[outside]
    weights[point] = 0
    weights[point, side % 3], weights[point, (side + 1) % 3] = 1 - share, share
    spots = blend(take(surface.corners, side // 3), take(weights, point))
    heights[point] = np.copysign(length(take(points, point) - spots), heights[point])
    return face, weights, heights


def _walk(surface: Surface, points: Floats, facing: Floats, face: Indices) -> Places:
    """From face to face, while that brings each point nearer."""

    def rated(point: Indices, face: Indices) -> Places:
        places = surface.planes.locate(take(points, point), face)
        away = np.minimum(dot(take(surface.face_normals, face), take(facing, point)), 0)
        return places._replace(squared=places.squared + away**2)

    def accept(point: Indices, offers: Places, row: Indices) -> Indices:
        gains = np.flatnonzero(offers.squared[row] < best.squared[point] - LEAST_GAIN)
        point, row = point[gains], row[gains]
        for held, offered in zip(best, offers, strict=True):
            held[point] = offered[row]
        return point

    def is_astray() -> Mask:
        return best.margin + ARRIVED < np.abs(best.height)

    moving: Indices = np.arange(len(points))
    best = rated(moving, face)
    for _ in range(WALK_STEPS):
        if not len(moving):
            break
        has_moved = np.zeros(len(points), bool)
        across = rated(moving, surface.neighbours.take(best.side[moving]))
        has_moved[accept(moving, across, np.arange(len(moving)))] = True
        # A point that is beside its face, or far off it, tries all those round the nearest corner.
        if len(lost := moving[((best.margin <= 0) | is_astray())[moving]]):
            corner = next_half_edge(best.side[lost], best.share[lost].round().astype(int))
            place, fan = surface.fans.members(surface.starts[corner])
            around = rated(lost[place], fan // 3)
            has_moved[accept(lost, around, least_of_each(around.squared, place))] = True
        moving = np.flatnonzero(has_moved & is_astray())
    return best
