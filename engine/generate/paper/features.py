"""A mesh as the encoder reads it: a row for each vertex, and then rows of padding."""

import math

import numpy as np
import torch
from torch import Tensor

from ...errors import MeshFlowError
from ...geometry import (
    Floats,
    Indices,
    draw_on_faces,
    face_areas,
    face_cross,
    length,
    sum_rows,
    unique_edges,
)
from ...recover.paper_rule import direction_or_up
from .config import EMBEDDED, VaeConfig


def feature_width(config: VaeConfig) -> int:
    sizes = {
        "verts_normal": 3,
        "neighbor_points": 3 * config.most_neighbours,
        "degree": 1,
        "adjacency_matrix": config.rows,
        "verts_mask": 1,
    }
    gain = 2 * config.frequencies + config.embeds_input if config.frequencies else 1
    return 3 * gain + sum(
        sizes[name.removeprefix(EMBEDDED)] * (gain if name.startswith(EMBEDDED) else 1)
        for name in config.features
    )


def fourier(x: Tensor, config: VaeConfig) -> Tensor:
    if not (count := config.frequencies):
        return x
    if config.doubling_frequencies:
        frequencies = 2.0 ** torch.arange(count, device=x.device)
    else:
        frequencies = torch.linspace(1, 2.0 ** (count - 1), count, device=x.device)
    if config.frequencies_times_pi:
        frequencies = frequencies * math.pi
    angles = (x[..., None] * frequencies).flatten(-2)
    return torch.cat([x] * config.embeds_input + [angles.sin(), angles.cos()], -1)


def vertex_normals(vertices: Floats, faces: Indices) -> Floats:
    """Weighted by area."""
    crosses = np.repeat(face_cross(vertices, faces), 3, axis=0)
    return direction_or_up(sum_rows(crosses, faces.ravel(), len(vertices)))


def mesh_features(
    vertices: Floats, normals: Floats, faces: Indices, config: VaeConfig, rng: np.random.Generator
) -> Tensor:
    """(rows, feature_width), for a clean mesh in the model's frame."""
    count = len(vertices)
    if count > config.rows:
        raise MeshFlowError(f"The mesh has {count:,} vertices, and this VAE takes {config.rows:,}.")
    neighbours = neighbour_table(faces, count, config.most_neighbours)

    # Padding lies on the surface, and copies the connections of its face's nearest corner.
    areas = face_areas(vertices, faces)
    spots, corners = draw_on_faces(vertices, faces, areas, config.rows - count, rng)
    nearest = length(vertices[corners] - spots[:, None]).argmin(axis=1)
    source = np.append(np.arange(count), corners[np.arange(len(corners)), nearest])

    positions, directions = (
        torch.from_numpy(np.vstack(parts).astype(np.float32))[None]
        for parts in ((vertices, spots), (normals, direction_or_up(face_cross(vertices, corners))))
    )
    table, sources = (torch.from_numpy(x)[None].long() for x in (neighbours[source], source))
    return row_features(positions, directions, table, sources, config)[0]


def row_features(
    positions: Tensor, normals: Tensor, neighbours: Tensor, source: Tensor, config: VaeConfig
) -> Tensor:
    """For (b, r, ·) rows. `source` is the vertex whose `neighbours` a row has: itself, if real."""
    is_neighbour = neighbours >= 0

    def entry(name: str) -> Tensor:
        if name == "verts_normal":
            return normals
        if name == "neighbor_points":
            found = positions.take_along_dim(neighbours.clamp(min=0).flatten(1)[..., None], 1)
            return (found.view(*neighbours.shape, 3) * is_neighbour[..., None]).flatten(2)
        if name == "degree":
            return is_neighbour.sum(-1, keepdim=True)
        if name == "verts_mask":
            return (source == torch.arange(config.rows, device=source.device))[..., None]
        return adjacency(neighbours).take_along_dim(source[:, None], 2)

    def columns(name: str) -> Tensor:
        x = entry(name.removeprefix(EMBEDDED)).float()
        return fourier(x, config) if name.startswith(EMBEDDED) else x

    return torch.cat([fourier(positions, config), *map(columns, config.features)], -1)


def adjacency(neighbours: Tensor) -> Tensor:
    """(b, r, r) booleans, from (b, r, ·) row numbers that are padded with -1."""
    size, rows = neighbours.shape[:2]
    blank = neighbours.new_zeros((size, rows, 1 + rows), dtype=torch.bool)
    return blank.scatter_(2, neighbours + 1, True)[..., 1:]


def neighbour_table(faces: Indices, count: int, most: int) -> Indices:
    """(count, most): higher-numbered neighbours in order, then lower-numbered ones, then -1."""
    edges = unique_edges(faces)
    start, end = np.vstack([edges, edges[:, ::-1]]).T
    if (degree := np.bincount(start).max()) > most:
        raise MeshFlowError(f"A vertex has {degree} edges, and this VAE takes {most}.")
    order = np.argsort(start, kind="stable")
    start, end = start[order], end[order]
    table = np.full((count, most), -1)
    table[start, np.arange(len(start)) - np.searchsorted(start, start)] = end
    return table
