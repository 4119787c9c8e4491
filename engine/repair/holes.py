"""Decides which holes are mistakes or shadows, and which are real openings."""

import numpy as np

from ..geometry import Floats, Indices, cross, length, unit
from ..spatial.rays import spread_axes, visible
from ..surface import Surface
from ..target import REACH, Target
from .patch import border_loops, patch_for, with_patches

COVERED = 0.6
SHADOW = 0.5  # Beside a shadow the points thin out, to below this share of those at a crisp rim.
SMALL_SHARE = 0.25  # Of its part's area. A larger patch would be the back of a one-sided scan.
CRACK = 0.08
CHANCE_GAP = 12  # Random sampling leaves gaps that would hold this many points.


def close_holes(surface: Surface) -> Surface:
    loops = list(border_loops(surface))
    return with_patches(surface, loops, [patch_for(surface, loop) for loop in loops])


def torn_share(surface: Surface, target: Target) -> float:
    """The length of visible borders that the points continue beyond, for each unit of area."""
    border = np.flatnonzero(surface.twins < 0)
    start, end = surface.tips(border)
    outward = unit(cross(end - start, surface.face_normals[border // 3]))
    middle: Floats = (start + end) / 2
    torn = np.flatnonzero(target.supports(middle + 2 * REACH * outward))
    if len(torn):  # A hidden surface may well be incomplete.
        just_beyond = middle[torn] + 0.1 * outward[torn]
        torn = torn[visible(just_beyond, surface.vertices, surface.faces, spread_axes(6), 0.01)]
    return float(length(end - start)[torn].sum()) / target.cloud.cells


def patch_holes(surface: Surface, target: Target, rng: np.random.Generator) -> Surface:
    """Closes all but the real openings."""
    part = surface.parts
    part_area = np.bincount(part, surface.areas)
    loops, patches = [], []
    for loop in border_loops(surface):
        patch = patch_for(surface, loop)
        if _should_close(surface, loop, patch, part_area[part[loop[0] // 3]], target, rng):
            loops.append(loop)
            patches.append(patch)
    return with_patches(surface, loops, patches)


def _should_close(
    surface: Surface,
    loop: Indices,
    patch: Indices | None,
    part_area: float,
    target: Target,
    rng: np.random.Generator,
) -> bool:
    closed = with_patches(surface, [loop], [patch])
    lid = closed.with_faces(closed.faces[len(surface.faces) :])
    start, end = surface.tips(loop)
    sides, area = length(end - start), lid.areas.sum()
    is_small = area < SMALL_SHARE * part_area
    density = target.density * target.cloud.is_measured.mean()
    if is_small and (area < CRACK * sides.sum() or area * density < CHANCE_GAP):
        return True
    face, spots = lid.scatter(64, rng)
    # A large patch may be the back of a sheet, which lies on the same points but faces away.
    # For a small one, only given normals are sure enough to say so.
    facing = None if is_small and target.cloud.normals is None else lid.face_normals[face]
    if lid.spot_areas(face) @ target.supports(spots, facing) > COVERED * area:
        return True
    if not is_small:
        return False
    side = rng.choice(len(loop), 32, p=sides / sides.sum())
    rim = start[side] + rng.random((len(side), 1)) * (end - start)[side]
    near = np.concatenate(target.cloud.tree.query_ball_point(rim, 0.7)).astype(int)
    crisp = len(rim) * density * np.pi * 0.7**2 / 2
    return bool(target.cloud.is_measured[near].sum() < SHADOW * crisp)
