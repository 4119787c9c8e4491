"""Keeps the meshes on the device, and makes whole batches of the encoder's rows there."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...generate.paper.config import PaperConfig
from ...generate.paper.features import neighbour_table, row_features, vertex_normals
from ...generate.paper.frame import Frame
from ...geometry import Floats, Indices, face_areas, face_cross
from ...recover.paper_rule import direction_or_up
from ...triangles import Triangles


class Spots(NamedTuple):
    """Points on surfaces, as (b, points, ·) tensors."""

    positions: Tensor
    normals: Tensor
    corners: Tensor  # The number, in its own mesh, of the face's nearest corner


class Rows(NamedTuple):
    """A mesh's vertices and then its padding, as (b, r, ·) tensors."""

    features: Tensor
    positions: Tensor
    normals: Tensor
    neighbours: Tensor  # Row numbers, and then -1
    is_vertex: Tensor


class Stock:
    """All meshes end to end, in the model's frame. A batch is a (b,) tensor of mesh numbers."""

    def __init__(self, meshes: list[Triangles], config: PaperConfig, device: torch.device) -> None:
        def joined(arrays: list[Floats | Indices], dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.from_numpy(np.concatenate(arrays)).to(device, dtype)

        meshes = [Triangles(Frame.around(v, "z", config.up).to_model(v), f) for v, f in meshes]
        self._config, most = config.vae, config.vae.most_neighbours
        self.counts = torch.tensor([len(mesh.vertices) for mesh in meshes], device=device)
        self._starts = self.counts.cumsum(0) - self.counts
        self._vertices = joined([mesh.vertices for mesh in meshes])
        self._normals = joined([vertex_normals(*mesh) for mesh in meshes])
        self._neighbours = joined([neighbour_table(f, len(v), most) for v, f in meshes], torch.int)
        self._faces = joined([mesh.faces for mesh in meshes], torch.long)
        self._face_normals = joined([direction_or_up(face_cross(*mesh)) for mesh in meshes])
        # Mesh i's faces share out the numbers from i to i + 1 by area, so one search draws for all.
        areas = [face_areas(*mesh).cumsum() for mesh in meshes]
        self._ends = joined([i + area / area[-1] for i, area in enumerate(areas)], torch.float64)

    def choose(self, count: int) -> Tensor:
        return torch.randint(len(self.counts), (count,), device=self.counts.device)

    def spots(self, batch: Tensor, count: int) -> Spots:
        """Even by area."""
        chance = torch.rand(len(batch), count, 4, device=batch.device)
        face = torch.searchsorted(self._ends, batch[:, None] + chance[..., 3].double(), right=True)
        numbers = self._faces[face]
        corners = self._vertices[numbers + self._starts[batch, None, None]]
        weights = chance[..., :3, None].clamp(min=1e-9).log()
        positions = (corners * weights).sum(2) / weights.sum(2)
        nearest = (corners - positions[:, :, None]).norm(dim=-1).argmin(-1, keepdim=True)
        return Spots(positions, self._face_normals[face], numbers.gather(-1, nearest))

    def rows(self, batch: Tensor, padding: Spots) -> Rows:
        """`padding` has a spot for every row, and those of the vertices' rows go unused."""
        own = torch.arange(self._config.rows, device=batch.device)
        is_vertex, start = own < self.counts[batch, None], self._starts[batch, None]
        source = torch.where(is_vertex, own, padding.corners[..., 0])
        positions = torch.where(
            is_vertex[..., None], self._vertices[start + source], padding.positions
        )
        normals = torch.where(is_vertex[..., None], self._normals[start + source], padding.normals)
        neighbours = self._neighbours[start + source].long()
        features = row_features(positions, normals, neighbours, source, self._config)
        return Rows(features, positions, normals, neighbours, is_vertex)

    def vertices(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """(b, r, 3) positions, and which of them are real."""
        own, counts = torch.arange(self._config.rows, device=batch.device), self.counts[batch, None]
        return self._vertices[self._starts[batch, None] + own % counts], own < counts
