"""Makes new points on the surface between measured ones."""

import numpy as np

from ..geometry import Floats, Indices, Mask, cross, dot, length, unit
from .neighbours import nearest, principal_axes
from .points import Points

NEIGHBOURS, PLANE_POINTS = 10, 7
FLAT = 0.08  # Thickness over width
SAME_SURFACE = 0.75  # The cosine between two normals
OVERHANG = 0.62  # Beyond a border, the directions to the neighbours average to more than this.


def interpolate(
    points: Points, distance: Floats, near: Indices, copies: Floats, rng: np.random.Generator
) -> Points:
    """About `copies` new points round each given one, whose neighbours are `near`."""
    parent = np.repeat(np.arange(len(points)), (copies + rng.random(len(points))).astype(int))
    if not len(parent):
        return points[:0]
    positions, planes = points.positions, points.normals
    is_sure = np.ones(len(points), bool)
    if planes is None:
        planes, is_sure = _sharp_planes(positions, near, np.unique(near[copies > 0]))

    # Wide discs overlap enough to fill the gaps that random points leave.
    radius = distance[parent, 8] * np.sqrt(rng.random(len(parent)))
    along = unit(cross(planes[parent], rng.normal(size=(len(parent), 3))))
    spots = positions[parent] + along * radius[:, None]
    gap, around = nearest(positions, NEIGHBOURS, of=spots)
    offsets, normals = positions[around] - spots[:, None], planes[around]
    lean = unit(offsets).mean(axis=1)
    valid = length(cross(lean, planes[parent])) < OVERHANG

    agreement = dot(normals, planes[parent, None])
    if points.normals is None:
        normals, agreement = normals * np.sign(agreement)[..., None], np.abs(agreement)
    weight = np.where(is_sure[parent, None], agreement > SAME_SURFACE, agreement**2)
    # A disc stops where it would pass through another surface, which keeps creases sharp.
    from_parent = dot(positions[around] - positions[parent, None], normals)
    valid &= ~((from_parent * dot(offsets, normals) < 0) & (weight == 0))[:, :5].any(axis=1)
    weight /= gap**4 + 1e-6 * gap[:, -1:] ** 4
    valid &= weight.any(axis=1)
    weight, offsets, normals = weight[valid], offsets[valid], normals[valid]
    weight /= weight.sum(axis=1, keepdims=True)

    # On a circle, a chord is at right angles to the mean of its ends' normals.
    facing = unit(np.einsum("nc,nck->nk", weight, normals))
    between = normals + facing[:, None]
    rise = dot(weight, dot(offsets, between) / dot(between, facing[:, None]).clip(min=0.5))
    return Points(spots[valid] + rise[:, None] * facing, None if points.normals is None else facing)


def _sharp_planes(positions: Floats, near: Indices, wanted: Indices) -> tuple[Floats, Mask]:
    """Normals for the wanted rows, and which are sure.

    Beside a crease, a point borrows the plane of a flat neighbour if it lies in that plane.
    """
    fitted = np.unique(near[wanted])
    groups = positions[near[fitted, :PLANE_POINTS]]
    spread, axes = principal_axes(groups)
    options = np.searchsorted(fitted, near[wanted])
    heights = dot(positions[wanted, None] - groups.mean(axis=1)[options], axes[options, :, 0])
    is_flat = spread[options, 0] + np.abs(heights) / 2 < FLAT * spread[options, 1]
    planes, is_sure = np.zeros_like(positions), np.zeros(len(positions), bool)
    planes[wanted] = axes[options[np.arange(len(wanted)), is_flat.argmax(axis=1)], :, 0]
    is_sure[wanted] = is_flat.any(axis=1)
    return planes, is_sure
