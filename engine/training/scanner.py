"""Samples a surface evenly, or as a scanner does: only where its rays arrive."""

import numpy as np
import torch

from ..geometry import Floats, Indices, cross, dot, face_cross, length, unit
from ..triangles import Triangles
from .raster import nearest_fragments, rasterise

PIXELS = 72  # Across each view. It only decides what hides what: the points are anywhere.
MOST_ROUNDS = 4


def sample_evenly(mesh: Triangles, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Shuffled points and their normals, on hidden surfaces too."""
    crosses = face_cross(*mesh)
    face = _draw(length(crosses), count, rng)
    return _spots(mesh, face, rng), unit(crosses).take(face, axis=0)


def scan(
    mesh: Triangles, views: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The first hits of random parallel rays along unit `views`, and the normals there."""
    right = unit(cross(views, rng.normal(size=views.shape)))
    axes = np.stack([right, cross(views, right), views], axis=2)
    centred = mesh.vertices - (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
    scale = (PIXELS / 2 - 1) / length(centred).max()
    places = centred * scale @ axes + PIXELS / 2  # (views, v, 3): column, row and depth
    front = _front_faces(places[:, mesh.faces])
    crosses = face_cross(*mesh)
    normals, facing = unit(crosses), views @ crosses.T
    turned = (normals @ axes).reshape(-1, 3)
    levels = dot(turned, places[:, mesh.faces[:, 0]].reshape(-1, 3))
    # The back of a face is seen only where the surface is open.
    shows_back = np.bincount(front[front >= 0], minlength=facing.size).reshape(facing.shape) > 1
    exposure = (np.abs(facing) * ((facing < 0) | shows_back)).ravel()
    flat = Triangles(places.reshape(-1, 3), _repeated(mesh, len(views)))

    points, faces, wanted = np.empty((0, 3)), np.empty(0, np.int64), 3 * count // 2
    for _ in range(MOST_ROUNDS):
        drawn = _draw(exposure, wanted, rng)
        spots, (view, face) = _spots(flat, drawn, rng), np.divmod(drawn, len(mesh.faces))
        column, row = np.rint(spots[:, :2]).astype(int).T
        cover = front[(view * PIXELS + row) * PIXELS + column]
        plane = turned.take(cover, axis=0)
        behind = (dot(spots, plane) - levels[cover]) * np.sign(plane[:, 2])
        seen = np.flatnonzero((cover < 0) | (behind < 0.7))
        back = np.einsum("nij,nj->ni", axes.take(view[seen], axis=0), spots[seen] - PIXELS / 2)
        points, faces = np.vstack([points, back / scale]), np.append(faces, face[seen])
        if len(points) >= count:
            break
        wanted = int(min(4 * count, 1.1 * (count - len(points)) * wanted / (len(seen) + 1) + 32))
    return points[:count] + (mesh.vertices[0] - centred[0]), normals.take(faces[:count], axis=0)


def _repeated(mesh: Triangles, times: int) -> Indices:
    return (mesh.faces + len(mesh.vertices) * np.arange(times)[:, None, None]).reshape(-1, 3)


def _front_faces(corners: Floats) -> Indices:
    """For (views, f, 3, 3) corners: at each pixel, view * f + the nearest face, or -1."""
    views, count = corners.shape[:2]
    image = torch.arange(views).repeat_interleave(count)
    fragments = rasterise(torch.from_numpy(corners).float().flatten(0, 1), image, PIXELS)
    front = np.full(views * PIXELS**2, -1)
    pixel, face, _ = nearest_fragments(fragments, len(front))
    front[pixel.numpy()] = face.numpy()
    return front


def _draw(weights: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Several times faster than `rng.choice`."""
    counts = rng.multinomial(count, weights / weights.sum())
    return rng.permutation(np.repeat(np.arange(len(weights)), counts))


def _spots(mesh: Triangles, face: Indices, rng: np.random.Generator) -> Floats:
    weights = rng.standard_exponential((len(face), 3))
    weights /= weights @ np.ones((3, 1))
    return np.einsum("nc,nck->nk", weights, mesh.vertices.take(mesh.faces.take(face, 0), 0))
