"""Drops small parts that the cloud does not ask for."""

import numpy as np

from ..geometry import Floats, Mask
from ..spatial.closest import closest_on_mesh
from ..surface import Surface
from ..target import Target

SMALL_AREA = 12.0
TINY_AREA = 1.5
SCRAP = 0.5  # Border edges for each face
CLEARANCE = 0.4  # An open scrap nearer than this to the main parts is a piece of them.


def drop_shards(surface: Surface, target: Target, rng: np.random.Generator) -> Surface:
    part = surface.parts
    area = np.bincount(part, surface.areas)
    is_small = area < min(SMALL_AREA, area.max())
    if not is_small.any():
        return surface
    scraps = surface.with_faces(surface.faces[is_small[part]])
    face, spots = scraps.scatter(int(8 * scraps.areas.sum()), rng)
    weight, owner = scraps.spot_areas(face), part[is_small[part]][face]
    supported = target.supports(spots, scraps.face_normals[face])
    clearance = closest_on_mesh(spots, surface.vertices, surface.faces[~is_small[part]])[0]

    def mean(values: Floats | Mask) -> Floats:
        return np.bincount(owner, weight * values, len(area)) / (area + 1e-30)

    border = np.bincount(part, (surface.twins < 0).reshape(-1, 3).sum(axis=1))
    is_scrap = border > SCRAP * np.bincount(part)
    is_needless = (mean(clearance) < CLEARANCE + 3 * target.cloud.noise) | (area < TINY_AREA)
    unwanted = is_small & ((mean(supported) < 0.5) | (is_scrap & is_needless))
    return surface.with_faces(surface.faces[~unwanted[part]])
