"""Array helpers for triangle meshes: vertices are (v, 3) floats and faces (f, 3) indices.

NumPy is several times faster along thousands of rows than across three coordinates. So `take` and
`cross` give column-major arrays, which arithmetic on them then keeps.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Scalar = TypeVar("Scalar", bound=np.generic)


def take(table: NDArray[Scalar], rows: Indices) -> NDArray[Scalar]:
    """`table[rows]`, column-major and unchecked. A large table should be column-major too."""
    return table.T.take(rows.T, axis=-1, mode="wrap").T


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...k,...k->...", a, b)


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Zero vectors stay zero."""
    return vectors / np.maximum(length(vectors), 1e-30)[..., None]


def cross(a: Floats, b: Floats) -> Floats:
    x, y, z, u, v, w = a[..., 0], a[..., 1], a[..., 2], b[..., 0], b[..., 1], b[..., 2]
    return np.array([(y * w - z * v).T, (z * u - x * w).T, (x * v - y * u).T]).T


def outer(a: Floats, b: Floats) -> Floats:
    return a[:, :, None] * b[:, None]


def transform(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("nij,nj->ni", matrices, vectors)


def inverses(matrices: Floats) -> Floats:
    """Of (n, 3, 3) positive definite matrices. LAPACK would take them one at a time."""
    a, b, c = matrices[:, 0], matrices[:, 1], matrices[:, 2]
    adjugate = np.array([cross(b, c).T, cross(c, a).T, cross(a, b).T]).T
    return adjugate / dot(a, adjugate[..., 0])[:, None, None]


def face_cross(vertices: Floats, faces: Indices) -> Floats:
    """Each face's normal, twice as long as the face's area."""
    a, b, c = vertices.take(faces.T, axis=0)
    return cross(b - a, c - a)


def face_areas(vertices: Floats, faces: Indices) -> Floats:
    return length(face_cross(vertices, faces)) / 2


def face_normals(vertices: Floats, faces: Indices) -> Floats:
    return unit(face_cross(vertices, faces))


def blend(corners: Floats, weights: Floats) -> Floats:
    """One point on each of (f, 3, 3) triangles, from (f, 3) barycentric weights."""
    return np.einsum("fc,fck->fk", weights, corners)


def points_on_faces(vertices: Floats, faces: Indices, weights: Floats) -> Floats:
    return blend(vertices.take(faces, axis=0), weights)


def draw_on_faces(
    vertices: Floats, faces: Indices, areas: Floats, count: int, rng: np.random.Generator
) -> tuple[Floats, Indices]:
    """Random points, even by area, and the corners of the face that each is on."""
    drawn = faces[rng.choice(len(faces), count, p=areas / areas.sum())]
    return points_on_faces(vertices, drawn, rng.dirichlet(np.ones(3), count)), drawn


def sum_rows(rows: Floats, groups: Indices, count: int) -> Floats:
    """Add up (n, k) rows by group number, giving (count, k)."""
    return np.array([np.bincount(groups, column, count) for column in rows.T], float).T


def half_edges(faces: Indices) -> tuple[Indices, Indices]:
    """Start and end of every face's sides. Half-edge h belongs to face h // 3."""
    return faces.ravel(), faces[:, [1, 2, 0]].ravel()


def next_half_edge(half_edge: Indices, steps: int | Indices = 1) -> Indices:
    """Further round the same face."""
    further = half_edge + steps
    return further - 3 * (further // 3 - half_edge // 3)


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
    order, turn, twin = np.argsort(key), np.argsort(wanted), np.empty(len(key), np.int64)
    twin[turn] = order.take(np.searchsorted(key[order], wanted[turn]), mode="clip")  # Fast in order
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
