"""Moves the vertices, by least squares, until the faces lie on the cloud."""

import numpy as np

from ..geometry import Floats, dot, face_normals, vertices_of
from ..surface import Surface
from .equations import Equations, solve
from .fitting import LEAST_TOLERANCE, Fitting
from .flatness import flattening
from .flip import flip_edges
from .seam import held, pinning

STIFFNESS = 0.06  # Holds a vertex still in the directions that no point constrains.
REACH = 0.5  # Points much further off than this belong to something that the mesh lacks.
BARE_TRUST = 0.15  # A bare spot may only have been out of the scanner's sight.
FOLDED = -0.85  # The cosine between the normals of two faces that lie back to back


def settle(fitting: Fitting) -> Fitting:
    """After an edit: lets the vertices and the edges find their places again."""
    return fit_vertices(flip_edges(fit_vertices(fitting)))


def fit_vertices(fitting: Fitting, *wishes: Equations) -> Fitting:
    """One step towards the cloud, and towards any other wishes."""
    surface, target, noise = fitting.surface, fitting.target, fitting.target.cloud.noise
    # Stiffer on a noisy cloud, where loosely held vertices would slide and fold their faces.
    stiffness = STIFFNESS * max(1, 2 * noise / LEAST_TOLERANCE)
    wanted = _to_points(fitting), _from_empty_space(fitting), flattening(fitting)
    step = solve([*wanted, pinning(surface, target), *wishes], len(surface.vertices), stiffness)
    step = held(surface.vertices, surface.vertices + step, target) - surface.vertices
    return fitting.edited(_without_new_folds(surface, step))


def _to_points(fitting: Fitting) -> Equations:
    surface, distance = fitting.surface, fitting.distance
    # Pulling along the offset lets a point beside its face draw the face's side towards itself.
    along = fitting.offsets / np.maximum(distance, 1e-30)[:, None]
    on_face = np.flatnonzero(distance < 1e-6)
    along[on_face] = surface.face_normals[fitting.face[on_face]]
    trust = fitting.pulls * fitting.trust(distance)
    trust /= 1 + (distance / max(REACH, 4 * fitting.tolerance)) ** 2
    corners = surface.faces.take(fitting.face, axis=0)
    return Equations(corners, fitting.weights, along, distance, trust)


def _from_empty_space(fitting: Fitting) -> Equations:
    bare = fitting.bare
    trust = BARE_TRUST * bare.points * fitting.trust(bare.excess)
    corners = fitting.surface.faces[bare.face]
    return Equations(corners, bare.weights, bare.towards, bare.excess, trust)


def _without_new_folds(surface: Surface, step: Floats) -> Surface:
    """Takes the step, except around faces that it would turn over or fold onto a neighbour."""
    faces, before = surface.faces, surface.face_normals
    allowed = np.minimum(FOLDED, surface.bend_cosines - 0.01)
    for share in (0.4, 0, 0):
        after = face_normals(surface.vertices + step, faces)
        folds = (dot(after[:, None], after[surface.neighbours]) < allowed).any(axis=1)
        folds |= dot(before, after) < 0
        if not folds.any():
            break
        step = np.where(vertices_of(faces[folds], len(step))[:, None], share * step, step)
    return surface.with_vertices(surface.vertices + step)
