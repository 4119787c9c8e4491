"""Hard-surface subjects: a design, built at several levels of detail."""

import numpy as np
from manifold3d import Manifold
from numpy.random import Generator

from ...triangles import Triangles
from ..subject import Subject
from ..tidy import flip_flat_to_delaunay
from . import parts
from .choices import pick_by_share, pick_levels
from .corners import corners_only
from .prisms import prism

DESIGNS = {
    prism: 34,
    parts.bevelled_box: 14,
    parts.plate: 16,
    parts.furniture: 12,
    parts.frame: 9,
    parts.building: 11,
    parts.stairs: 4,
}
DETAILS = [0, 1, 2, 3, 5]
SURFACE_DETAIL = 10
FLUSH = 1e-6


def machined(rng: Generator, most_vertices: int) -> Subject:
    design = pick_by_share(rng, DESIGNS)(rng)
    surface, solids = design(SURFACE_DETAIL), []
    for detail in DETAILS:
        solids.append(design(detail))
        if solids[-1].num_vert() >= min(surface.num_vert(), most_vertices):
            break
    levels = pick_levels(rng, np.array([solid.num_vert() for solid in solids]), most_vertices)
    targets = [flip_flat_to_delaunay(corners_only(_triangles(solids[level]))) for level in levels]
    return Subject(_triangles(surface), targets)


def _triangles(solid: Manifold) -> Triangles:
    mesh = solid.as_original().simplify(FLUSH).to_mesh64()
    return Triangles(np.array(mesh.vert_properties), np.array(mesh.tri_verts, np.int64))
