"""Endless training shapes, modelled the way that artists model."""

import numpy as np
from numpy.random import Generator

from ..subject import Subject, Triangles
from .quads import voxel_quads
from .smooth import subject_of_cage


def draw_subject(rng: Generator, most_vertices: int) -> Subject:
    """A Z-up, centred surface whose longest side is 2, with one to four targets."""
    lattice, quads = voxel_quads(np.ones(rng.integers(1, 4, 3), bool))
    vertices = (lattice - lattice.mean(axis=0)) * rng.uniform(0.6, 1.4, 3)
    surface, targets = subject_of_cage(rng, vertices, quads, most_vertices, True)
    low, high = surface.vertices.min(axis=0), surface.vertices.max(axis=0)
    surface, *targets = (
        Triangles((mesh.vertices - (low + high) / 2) * 2 / (high - low).max(), mesh.faces)
        for mesh in [surface, *targets]
    )
    return Subject(surface, targets)
