"""Smooth surfaces, with targets whose edge loops follow a cage."""

import numpy as np
from numpy.random import Generator

from ...geometry import Indices
from ..subject import Subject
from ..tidy import decimated
from . import creatures, forms
from .cage import Cage
from .choices import pick, pick_by_share, pick_levels, surface_budget
from .patches import Patches
from .quads import split_quads
from .sculpt import brush_strokes, roughened

DENSITIES = np.geomspace(0.5, 24, 64)[:, None]
SCULPTED_SHARE = 0.35
CAGES = {
    creatures.beast: 24,
    creatures.person: 20,
    creatures.bird: 7,
    creatures.fish: 5,
    forms.blob: 12,
    forms.fruit: 7,
    forms.plant: 8,
    forms.pot: 7,
    forms.blocks: 10,
}


def organic(rng: Generator, most_vertices: int) -> Subject:
    cage = pick_by_share(rng, CAGES)(rng, most_vertices)
    return subject_of_cage(rng, cage, most_vertices)


def subject_of_cage(rng: Generator, cage: Cage, most_vertices: int) -> Subject:
    patches = Patches(cage.vertices, cage.quads)
    cuts, counts = _densities(patches)
    dense = int(np.searchsorted(counts, surface_budget(most_vertices))) - 1
    levels = pick_levels(rng, counts, most_vertices)
    meshes = [patches.cut(cuts[level]) for level in [dense, *levels]]
    if rng.random() < SCULPTED_SHARE:
        warp = brush_strokes(rng, *meshes[-1])
        meshes = [(warp(points), faces) for points, faces in meshes]
    surface, *targets = (split_quads(*mesh) for mesh in meshes)
    return Subject(surface, targets)


def rough(rng: Generator, most_vertices: int) -> Subject:
    """Rocks and scans, which have no loops to follow, and are decimated."""
    if rng.random() < 0.5:
        cage = forms.ball((3, 3, 3))
        cage.vertices *= rng.uniform(0.5, 1, 3) * rng.uniform(0.75, 1.2, (len(cage.vertices), 1))
    else:
        cage = pick(rng, [forms.blob, forms.blocks, creatures.beast, creatures.bird])(rng, 200)
    patches = Patches(cage.vertices, cage.quads)
    cuts, counts = _densities(patches)
    # Decimating is slow, so this surface is no denser than it must be.
    vertices, quads = patches.cut(cuts[np.searchsorted(counts, 1200 + 1.5 * most_vertices)])
    meshes = [split_quads(roughened(rng, vertices, rng.uniform(0.15, 0.45)), quads)]
    wanted = np.geomspace(30, most_vertices * 0.95, 24).astype(np.int64)
    for level in pick_levels(rng, wanted, most_vertices)[::-1]:
        meshes.append(decimated(meshes[-1], int(wanted[level])))
    return Subject(meshes[0], meshes[:0:-1])


def _densities(patches: Patches) -> tuple[Indices, Indices]:
    """Each band's cuts at rising densities, and the vertex counts that they give."""
    # Narrow bands bend more sharply, so they get more cuts than even quads would give them.
    cuts = np.maximum(np.rint(DENSITIES * patches.widths**0.75), 1).astype(np.int64)
    return cuts, patches.vertex_counts(cuts)
