"""The paper's own face rule: every 3-cycle of edges is a face. The result need not be manifold."""

import numpy as np
from scipy import sparse

from ..errors import MeshFlowError
from ..generate.edges import TOO_DENSE
from ..geometry import (
    Floats,
    Indices,
    dot,
    face_cross,
    length,
    undirected_keys,
    unique_edges,
    unit,
)
from ..groups import first_disjoint, members
from .candidates import three_cycles

MOST_PATHS = 10_000_000  # Of two edges: what the search for cycles costs in time and memory
MOST_FACES = 100_000  # A clean mesh has two for each vertex.


def paper_faces(vertices: Floats, normals: Floats, edges: Indices) -> Indices:
    """From (e, 2) edges with i < j. Loops of under five edges are patched."""
    faces = cycle_faces(vertices, normals, edges)
    return np.vstack([faces, wound(_quad_patches(vertices, faces, edges), vertices, normals)])


def cycle_faces(vertices: Floats, normals: Floats, edges: Indices) -> Indices:
    if (np.bincount(edges.ravel()) ** 2).sum() > MOST_PATHS:
        raise MeshFlowError(TOO_DENSE)
    graph = sparse.csr_array((np.ones(len(edges)), tuple(edges.T)), (len(vertices),) * 2)
    triangles = three_cycles(graph)[0]
    if len(triangles) > MOST_FACES:
        raise MeshFlowError(TOO_DENSE)
    return wound(triangles, vertices, normals)


def wound(triangles: Indices, vertices: Floats, normals: Floats) -> Indices:
    """Each faces the same way as the sum of its corners' normals."""
    facing = direction_or_up(face_cross(vertices, triangles))
    is_reversed = dot(facing, direction_or_up(normals[triangles].sum(axis=1))) < 0
    return np.where(is_reversed[:, None], triangles[:, [0, 2, 1]], triangles)


def direction_or_up(vectors: Floats) -> Floats:
    """Unit vectors, with +Z for any that vanish."""
    return np.where(dot(vectors, vectors)[:, None] > 1e-20, unit(vectors), [0.0, 0.0, 1.0])


def _quad_patches(vertices: Floats, faces: Indices, edges: Indices) -> Indices:
    """Two triangles for each loop of four border edges. A loop of three is a face already."""
    border = unique_edges(faces, uses=1)
    middle, end = np.vstack([border, border[:, ::-1]]).T
    # Such a loop is two paths a-b-c and a-d-c along the border. Let a be its lowest corner.
    one, other = members(middle, len(vertices), middle)
    a, b, c = end[one], middle[one], end[other]
    known = undirected_keys(*edges.T)
    paths = np.flatnonzero((a < b) & (a < c) & ~np.isin(undirected_keys(a, c), known))
    paths = paths[np.lexsort((c[paths], a[paths]))]
    a, b, c = a[paths], b[paths], c[paths]
    pair = np.flatnonzero((a[1:] == a[:-1]) & (c[1:] == c[:-1]))
    quads = np.column_stack([a[pair], b[pair], c[pair], b[pair + 1]])
    quads = quads[~np.isin(undirected_keys(quads[:, 1], quads[:, 3]), known)]
    sides = undirected_keys(quads, np.roll(quads, 1, axis=1)).tolist()
    quads = quads[first_disjoint(sides, sides)]

    diagonals = length(vertices[quads[:, :2]] - vertices[quads[:, 2:]])
    quads = np.where(diagonals[:, 1:] < diagonals[:, :1], np.roll(quads, 1, axis=1), quads)
    return np.vstack([quads[:, :3], quads[:, [2, 3, 0]]])
