"""Compares a mesh with a picture's silhouette and with its true model, and draws it."""

import math

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.spatial import KDTree

from meshflow_addon.engine.geometry import Floats, Indices, Mask, face_normals
from meshflow_addon.engine.measure.distances import CLEARANCE, VIEW_AXES, surface_error
from meshflow_addon.engine.spatial.rays import spread_axes, visible
from meshflow_addon.engine.training.image.camera import fragments_of
from meshflow_addon.engine.training.raster import nearest_fragments
from meshflow_addon.engine.triangles import Triangles

ALIGNING_SAMPLES = 1500


class Truth:
    """Errors are shares of the longest side of the true model's box, as the camera is turned."""

    def __init__(self, mesh: Triangles) -> None:
        self.mesh, self.size = mesh, float(np.ptp(mesh.vertices, axis=0).max())
        points = mesh.sample(ALIGNING_SAMPLES, np.random.default_rng(0))
        self.all = KDTree(points)
        self.seen = points[visible(points, *mesh, spread_axes(VIEW_AXES), CLEARANCE)]

    def aligned(self, result: Triangles) -> tuple[Triangles, float]:
        """Moved in depth, and scaled about the picture's centre. Also gives a rough error."""
        points = result.sample(ALIGNING_SAMPLES, np.random.default_rng(0))
        tree, away = KDTree(points), np.array([0, 1, 0])

        def error(terms: Floats) -> float:
            scale, shift = math.exp(terms[0]), terms[1] * away
            strayed = self.all.query(scale * points + shift)[0].mean()
            return (strayed + scale * tree.query((self.seen - shift) / scale)[0].mean()) / 2

        first = np.array([0, self.seen[:, 1].mean() - points[:, 1].mean()])
        simplex = first + np.array([[0, 0], [0.04, 0], [0, 0.03]])
        options = {"initial_simplex": simplex, "xatol": 2e-3, "fatol": 1e-4}
        best = minimize(error, first, method="Nelder-Mead", options=options)
        vertices = math.exp(best.x[0]) * result.vertices + best.x[1] * away
        return Triangles(vertices, result.faces), best.fun / self.size

    def error(self, result: Triangles) -> float:
        return (
            surface_error(self.mesh, self.aligned(result)[0], np.random.default_rng(0))[0]
            / self.size
        )


def overlap(mesh: Triangles, silhouette: Mask) -> float:
    """The IoU of a square silhouette with an orthographic view from -Y."""
    covered = _faces_seen(mesh, len(silhouette)) >= 0
    return float((covered & silhouette).sum() / (covered | silhouette).sum())


def drawn(mesh: Triangles, colours: Floats, degrees: float, side: int) -> Floats:
    """(side, side, 3): a mesh with vertex colours, from further round to the right."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    centred = mesh.vertices - [0, (mesh.vertices[:, 1].min() + mesh.vertices[:, 1].max()) / 2, 0]
    turned = Triangles(centred @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), mesh.faces)
    light = 0.4 + 0.7 * np.abs(face_normals(*turned) @ [-0.4, -0.75, 0.53])
    painted = np.vstack([colours[mesh.faces].mean(axis=1) * light[:, None], np.ones(3)])
    return painted[_faces_seen(turned, side)].clip(0, 1)


def _faces_seen(mesh: Triangles, side: int) -> Indices:
    """(side, side), with -1 where there is none."""
    corners = torch.tensor(2 * mesh.vertices[mesh.faces])
    fragments = fragments_of(corners, torch.zeros(len(corners), dtype=torch.int64), side)
    pixel, face, _ = nearest_fragments(fragments, side**2)
    faces = np.full(side**2, -1)
    faces[pixel.numpy()] = face.numpy()
    return faces.reshape(side, side)
