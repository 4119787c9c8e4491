"""All the training meshes, closed and packed on the device, and batches taken from them."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...geometry import Floats, Indices, half_edges, linked_groups, sum_rows, undirected_keys
from ...triangles import Triangles
from .dice import Dice


class Faces(NamedTuple):
    """The triangles of a batch of objects, which stand upright along Z."""

    picture: Tensor  # (f,)
    corners: Tensor  # (f, 3, 3)
    normals: Tensor  # (f, 3, 3), as smooth shading has them
    part: Tensor  # (f,) numbers of connected parts


class Shelf:
    def __init__(self, meshes: list[Triangles], weights: Floats, device: torch.device) -> None:
        """Meshes are taken in proportion to their `weights`."""
        sizes = [len(mesh.vertices) for mesh in meshes]
        starts = np.cumsum(sizes) - sizes
        vertices = np.vstack([mesh.vertices for mesh in meshes])
        faces = np.vstack([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)])
        owner = np.repeat(np.arange(len(meshes)), sizes)
        part = linked_groups(faces[:, [0, 0]].ravel(), faces[:, 1:].ravel(), len(vertices))[1]
        vertices, faces = capped(vertices, faces)
        faces = faces[np.argsort(owner[faces[:, 0]], kind="stable")]

        self.vertices = torch.tensor(vertices, dtype=torch.float32, device=device)
        self.faces = torch.tensor(faces, dtype=torch.int64, device=device)
        self.part = torch.tensor(part[faces[:, 0]], dtype=torch.int64, device=device)
        self.counts = torch.tensor(np.bincount(owner[faces[:, 0]]), device=device)
        self.ends = self.counts.cumsum(0)
        self.bounds = torch.tensor(np.cumsum(weights)[:-1] / weights.sum(), device=device).float()
        spread = face_normals(self.vertices[self.faces]).repeat_interleave(3, 0)
        sums = torch.zeros_like(self.vertices).index_add_(0, self.faces.flatten(), spread)
        self.normals = F.normalize(sums, dim=-1)

    def take(self, dice: Dice) -> Faces:
        """A mesh for each picture, often stretched, tapered or mirrored."""
        mesh = torch.bucketize(dice.uniform(0, 1), self.bounds)
        picture = torch.repeat_interleave(self.counts[mesh])
        shift = self.ends[mesh] - self.counts[mesh].cumsum(0)
        face = torch.arange(len(picture), device=dice.device) + shift[picture]

        stretch = dice.sometimes(0.5, dice.normal(0.15, 1, 3)).exp()
        stretch[..., 1] = stretch[..., 1].where(dice.chance(0.4, 1), stretch[..., 0])  # Stays round
        is_mirrored = dice.chance(0.5, 1)
        stretch[..., 0] *= 1 - 2 * is_mirrored.float()
        numbers = self.faces[face].where(~is_mirrored[picture], self.faces[face].flip(1))
        corners = self.vertices[numbers]
        taper = dice.sometimes(0.15, dice.uniform(-0.3, 0.3, 1, 1))[picture]
        corners[..., :2] *= 1 + taper * corners[..., 2:]
        normals = F.normalize(self.normals[numbers] / stretch[picture], dim=-1)
        return Faces(picture, corners * stretch[picture], normals, self.part[face])


def face_normals(corners: Tensor) -> Tensor:
    a, b, c = corners.unbind(1)
    return F.normalize(torch.linalg.cross(b - a, c - a), dim=-1)


def capped(vertices: Floats, faces: Indices) -> tuple[Floats, Indices]:
    """Fans every border to its centre, so that a ray leaves the mesh as often as it enters.

    An edge is on a border as many times as more faces run along it one way than the other, which
    also mends flipped faces and edges that three faces share.
    """
    start, end = half_edges(faces)
    # The direction rides in the lowest bit, so that a plain sort can do the grouping.
    keys = np.sort(undirected_keys(start, end) << 1 | (start < end))
    first = np.flatnonzero(np.diff(keys >> 1, prepend=-1))
    excess = np.add.reduceat(2 * (keys & 1) - 1, first)
    edges, is_rising = (np.repeat(v, np.abs(excess)) for v in (keys[first] >> 1, excess > 0))
    low, high = edges >> 32, edges & 0xFFFFFFFF
    start, end = np.where(is_rising, low, high), np.where(is_rising, high, low)
    loops = linked_groups(start, end, len(vertices))[1][start]
    _, loop, lengths = np.unique(loops, return_inverse=True, return_counts=True)
    centres = sum_rows(vertices[start], loop, len(lengths)) / lengths[:, None]
    caps = np.column_stack([end, start, len(vertices) + loop])
    return np.vstack([vertices, centres]), np.vstack([faces, caps])
