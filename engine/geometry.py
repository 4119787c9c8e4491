"""Array helpers for triangle meshes: vertices are (v, 3) floats and faces (f, 3) indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...k,...k->...", a, b)


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Zero vectors stay zero."""
    return vectors / np.maximum(length(vectors), 1e-30)[..., None]


def cross(a: Floats, b: Floats) -> Floats:
    """Twice as fast as numpy's on the small arrays of a low-poly mesh."""
    x, y, z, u, v, w = (side[..., axis] for side in (a, b) for axis in range(3))
    return np.stack([y * w - z * v, z * u - x * w, x * v - y * u], axis=-1)


def face_cross(vertices: Floats, faces: Indices) -> Floats:
    """Each face's normal, twice as long as the face's area."""
    a, b, c = vertices.take(faces.T, axis=0)
    return cross(b - a, c - a)


def face_areas(vertices: Floats, faces: Indices) -> Floats:
    return length(face_cross(vertices, faces)) / 2


def face_normals(vertices: Floats, faces: Indices) -> Floats:
    return unit(face_cross(vertices, faces))


def points_on_faces(vertices: Floats, faces: Indices, weights: Floats) -> Floats:
    """One point on each face, from (f, 3) barycentric weights."""
    return np.einsum("fc,fck->fk", weights, vertices.take(faces, axis=0))


def draw_on_faces(
    vertices: Floats, faces: Indices, areas: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Indices]:
    """Random points, even by area, and the corners of the face that each is on."""
    drawn = faces[rng.choice(len(faces), count, p=areas / areas.sum())]
    return points_on_faces(vertices, drawn, rng.dirichlet(np.ones(3), count)), drawn


def sum_rows(rows: Floats, groups: Indices, count: int) -> Floats:
    """Add up (n, k) rows by group number, giving (count, k)."""
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T])


def half_edges(faces: Indices) -> tuple[Indices, Indices]:
    """Start and end of every face's sides. Half-edge h belongs to face h // 3."""
    return faces.ravel(), faces[:, [1, 2, 0]].ravel()


def next_half_edge(half_edge: Indices, steps: int = 1) -> Indices:
    """Further round the same face."""
    corner = np.remainder(half_edge, 3)
    return np.add(half_edge, (corner + steps) % 3 - corner)


def edge_keys(start: Indices, end: Indices) -> Indices:
    """One integer for each directed edge, to sort and search by."""
    return start.astype(np.int64) << 32 | end


def undirected_keys(start: Indices, end: Indices) -> Indices:
    """The same for both directions of an edge."""
    return edge_keys(np.minimum(start, end), np.maximum(start, end))


def unique_edges(faces: Indices, uses: int | None = None) -> Indices:
    """(e, 2) edges with i < j, in order: all of them, or those that have `uses` faces."""
    keys, counts = np.unique(undirected_keys(*half_edges(faces)), return_counts=True)
    return np.column_stack(np.divmod(keys if uses is None else keys[counts == uses], 1 << 32))


def twin_half_edges(faces: Indices) -> Indices:
    """For each half-edge, the one that runs the other way, or -1 on a border."""
    start, end = half_edges(faces)
    key, wanted = edge_keys(start, end), edge_keys(end, start)
    order = np.argsort(key)
    twin = order[np.searchsorted(key[order], wanted) % max(len(key), 1)]
    return np.where(key[twin] == wanted, twin, -1)


def vertices_of(faces: Indices, count: int) -> Mask:
    """Which of `count` vertices the faces use."""
    used = np.zeros(count, bool)
    used[faces] = True
    return used


def border_vertices(faces: Indices, count: int) -> Mask:
    return vertices_of(faces.ravel()[twin_half_edges(faces) < 0], count)


def vertex_parts(faces: Indices, count: int) -> Indices:
    """Numbers the connected parts of a mesh from 0, and gives each vertex its part's number."""
    return linked_groups(*half_edges(faces), count)[1]


def linked_groups(a: Indices, b: Indices, count: int) -> tuple[int, Indices]:
    """How many groups the links between `count` items make, and each item's group."""
    links = sparse.coo_array((np.ones(len(a)), (a, b)), shape=(count, count))
    return connected_components(links, directed=False)
