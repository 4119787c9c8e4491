"""Smooth surfaces, with targets whose edge loops follow a cage."""

import numpy as np
from numpy.random import Generator

from ...geometry import Floats, Indices
from ..subject import Subject, Triangles
from .choices import pick_levels
from .patches import Patches
from .quads import split_quads
from .sculpt import brush_strokes

SURFACE_VERTICES = 3600
DENSITIES = np.geomspace(0.5, 24, 64)[:, None]


def subject_of_cage(
    rng: Generator, vertices: Floats, quads: Indices, most_vertices: int, sculpted: bool
) -> Subject:
    patches = Patches(vertices, quads)
    # Narrow bands bend more sharply, so they get more cuts than even quads would give them.
    cuts = np.maximum(np.rint(DENSITIES * patches.widths**0.7), 1).astype(np.int64)
    counts = patches.vertex_counts(cuts)
    dense = np.searchsorted(counts, max(SURFACE_VERTICES, 2.5 * most_vertices)) - 1
    levels = pick_levels(rng, counts, most_vertices)
    meshes = [patches.cut(cuts[level]) for level in [dense, *levels]]
    if sculpted:
        warp = brush_strokes(rng, *meshes[-1])
        meshes = [(warp(points), faces) for points, faces in meshes]
    surface, *targets = (split_quads(*mesh) for mesh in meshes)
    return Subject(Triangles(*surface), targets)
