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
)
from ...recover.paper_rule import direction_or_up, unique_edges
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
    neighbours = _neighbours(faces, count, config.most_neighbours)
    is_neighbour = neighbours >= 0

    # Padding lies on the surface, and copies the connections of its face's nearest corner.
    areas = face_areas(vertices, faces)
    spots, corners = draw_on_faces(vertices, faces, areas, config.rows - count, rng)
    nearest = length(vertices[corners] - spots[:, None]).argmin(axis=1)
    source = np.append(np.arange(count), corners[np.arange(len(corners)), nearest])

    def entry(name: str) -> Floats:
        if name == "verts_normal":
            return np.vstack([normals, direction_or_up(face_cross(vertices, corners))])
        if name == "neighbor_points":
            return (vertices[neighbours] * is_neighbour[..., None])[source]
        if name == "degree":
            return is_neighbour.sum(axis=1)[source]
        if name == "verts_mask":
            return (np.arange(config.rows) < count).astype(np.float32)
        adjacency = np.zeros((count, count), np.float32)
        adjacency[np.nonzero(is_neighbour)[0], neighbours[is_neighbour]] = 1
        return adjacency[np.ix_(source, source)]

    def columns(values: Floats, is_embedded: bool) -> Tensor:
        x = torch.from_numpy(values.astype(np.float32).reshape(config.rows, -1))
        return fourier(x, config) if is_embedded else x

    entries = [
        columns(entry(name.removeprefix(EMBEDDED)), name.startswith(EMBEDDED))
        for name in config.features
    ]
    return torch.cat([columns(np.vstack([vertices, spots]), True), *entries], -1)


def _neighbours(faces: Indices, count: int, most: int) -> Indices:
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
