"""Moves the vertices, by least squares, until the faces lie on the cloud."""

import numpy as np

from ..geometry import Floats, dot, take, vertices_of
from ..surface import Surface
from .equations import Equations, solve
from .fitting import LEAST_TOLERANCE, Fitting
from .flatness import flattening
from .flip import FOLDED, flip_edges
from .seam import held, pinning

STIFFNESS = 0.06  # Holds a vertex still in the directions that no point constrains.
REACH = 0.5  # Points much further off than this belong to something that the mesh lacks.
BARE_TRUST = 0.15  # A bare spot may only have been out of the scanner's sight.


def settle(fitting: Fitting) -> Fitting:
    """After an edit: lets the vertices and the edges find their places again."""
    return fit_vertices(flip_edges(fit_vertices(fitting)))


def fit_vertices(fitting: Fitting, *wishes: Equations) -> Fitting:
    """One step towards the cloud, and towards any other wishes."""
    surface, target, noise = fitting.surface, fitting.target, fitting.target.cloud.noise
    # Stiffer on a noisy cloud, where loosely held vertices would slide and fold their faces.
    stiffness = STIFFNESS * max(1, 2 * noise / LEAST_TOLERANCE)
    wanted = *_to_points(fitting), _from_empty_space(fitting), flattening(fitting)
    step = solve([*wanted, pinning(surface, target), *wishes], len(surface.vertices), stiffness)
    step = held(surface.vertices, surface.vertices + step, target) - surface.vertices
    return fitting.edited(_without_new_folds(surface, step))


def _to_points(fitting: Fitting) -> tuple[Equations, Equations]:
    surface, distance = fitting.surface, fitting.distance
    trust = fitting.pulls * fitting.trust(distance)
    trust /= 1 + (distance / max(REACH, 4 * fitting.tolerance)) ** 2
    # Pulling along the offset lets a point beside its face draw the face's side towards itself.
    point = np.flatnonzero((fitting.weights.min(axis=1) == 0) & (distance > 1e-6))
    along = (take(fitting.target.points, point) - fitting.spots(point)) / distance[point, None]
    corners, weights = take(surface.faces, fitting.face[point]), take(fitting.weights, point)
    beside = Equations(corners, weights, along, distance[point], trust[point])
    trust[point] = 0
    return beside, _along_normals(fitting, trust)


def _along_normals(fitting: Fitting, trust: Floats) -> Equations:
    """The points over a face all pull one way, so three equations say exactly what they all do."""
    surface, count = fitting.surface, len(fitting.surface.faces)
    terms, moments = [*fitting.weights.T, fitting.heights], np.zeros((count, 4, 4))
    for i in range(3):
        weighted = trust * terms[i]
        for j in range(i, 4):
            moments[:, j, i] = np.bincount(fitting.face, weighted * terms[j], count)
    # Each column of the factor is an equation. The last is not used, and only has to exist.
    rows = np.linalg.cholesky(moments + np.diag([1e-9, 1e-9, 1e-9, 1e30]))[:, :, :3]
    rows, face = rows.swapaxes(1, 2).reshape(-1, 4), np.arange(3 * count) // 3
    normals = take(surface.face_normals, face)
    return Equations(
        take(surface.faces, face), rows[:, :3], normals, rows[:, 3], np.ones(len(face))
    )


def _from_empty_space(fitting: Fitting) -> Equations:
    bare = fitting.bare
    trust = BARE_TRUST * bare.points * fitting.trust(bare.excess)
    corners = fitting.surface.faces[bare.face]
    return Equations(corners, bare.weights, bare.towards, bare.excess, trust)


def _without_new_folds(surface: Surface, step: Floats) -> Surface:
    """Takes the step, except around faces that it would turn over or fold onto a neighbour."""
    allowed = np.minimum(FOLDED, surface.bend_cosines - 0.01)
    moved = surface.with_vertices(surface.vertices + step)
    for share in (0.4, 0, 0):
        folds = (moved.bend_cosines < allowed).any(axis=1)
        folds |= dot(surface.face_normals, moved.face_normals) < 0
        if not folds.any():
            break
        step[vertices_of(surface.faces[folds], len(step))] *= share
        moved = surface.with_vertices(surface.vertices + step)
    return moved
