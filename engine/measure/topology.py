"""Counts what a mesh is made of, and what is wrong with it."""

from dataclasses import dataclass

import numpy as np

from ..geometry import (
    Floats,
    Indices,
    face_areas,
    half_edges,
    length,
    linked_groups,
    undirected_keys,
    vertex_parts,
    vertices_of,
)
from ..spatial.crossings import crossing_pairs

# Both are for a mesh of about size 1.
CROSSING_MARGIN = 1e-4
LEAST_HEIGHT = 1e-9


@dataclass(frozen=True)
class Topology:
    """Counts, taken after seams are joined. Faces are triangles."""

    vertices: int
    faces: int
    parts: int
    merged_vertices: int  # Copies that joining the seams removed
    border_edges: int
    holes: int  # Loops of border edges, so the rim of a sheet is one
    non_manifold_edges: int
    non_manifold_vertices: int  # Where fans of faces meet only at a point
    miswound_edges: int
    degenerate_faces: int
    duplicate_faces: int
    loose_vertices: int
    crossing_faces: int
    watertight: bool  # Every edge has exactly two faces.


def count_topology(vertices: Floats, faces: Indices) -> Topology:
    stored = np.count_nonzero(vertices_of(faces, len(vertices)))
    faces = _joined_at_seams(vertices, faces)
    used = vertices_of(faces, len(vertices))
    merged = int(stored - np.count_nonzero(used))

    proper = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    start, end = half_edges(proper)
    edge, sharing = _number_edges(start, end)
    on_border = sharing[edge] == 1
    rising = np.bincount(edge, start < end)
    return Topology(
        vertices=len(vertices) - merged,
        faces=len(faces),
        parts=len(np.unique(vertex_parts(faces, len(vertices))[used])),
        merged_vertices=merged,
        border_edges=int(on_border.sum()),
        holes=_loops(start[on_border], end[on_border], len(vertices)),
        non_manifold_edges=int((sharing > 2).sum()),
        non_manifold_vertices=_pinched_vertices(start, end, edge),
        miswound_edges=int(((sharing == 2) & (rising != 1)).sum()),
        degenerate_faces=_flat_faces(vertices, faces),
        duplicate_faces=len(proper) - len(np.unique(np.sort(proper), axis=0)),
        loose_vertices=int(len(vertices) - stored),
        crossing_faces=len(np.unique(crossing_pairs(vertices, faces, CROSSING_MARGIN))),
        watertight=bool((sharing == 2).all()),
    )


def _joined_at_seams(vertices: Floats, faces: Indices) -> Indices:
    """Undoes the splitting in STL and glTF files, by merging the ends of borders that coincide.

    Merging every coincident vertex would also fuse solids that only touch, and so invent defects.
    """
    start, end = half_edges(faces)
    edge, sharing = _number_edges(start, end)
    ends = np.stack([start, end])[:, sharing[edge] == 1]
    border = np.unique(ends)
    place = np.zeros(len(vertices), np.int64)
    place[border] = np.unique(vertices[border], axis=0, return_inverse=True)[1].ravel()

    edge, sharing = _number_edges(*place[ends])
    on_seam = np.unique(ends[:, sharing[edge] > 1])
    _, first, copy_of = np.unique(place[on_seam], return_index=True, return_inverse=True)
    target = np.arange(len(vertices))
    target[on_seam] = on_seam[first[copy_of]]
    return target[faces]


def _number_edges(start: Indices, end: Indices) -> tuple[Indices, Indices]:
    """Each half-edge's edge, whichever way it runs, and how many half-edges each edge has."""
    keys = undirected_keys(start, end)
    return np.unique(keys, return_inverse=True, return_counts=True)[1:]


def _loops(start: Indices, end: Indices, count: int) -> int:
    """Euler's count of independent cycles, which keeps apart two holes that share a vertex."""
    return int(len(start) - count + linked_groups(start, end, count)[0])


def _pinched_vertices(start: Indices, end: Indices, edge: Indices) -> int:
    # Edge e has tips 2e and 2e + 1. Each corner of a face links two tips, and so a fan is a group.
    leaving = 2 * edge + (start > end)
    arriving = np.roll((leaving ^ 1).reshape(-1, 3), 1, axis=1).ravel()
    fans, fan = linked_groups(leaving, arriving, 2 * (int(edge.max()) + 1))
    centre = np.zeros(fans, np.int64)
    centre[fan[leaving]] = start
    return int((np.bincount(centre) > 1).sum())


def _flat_faces(vertices: Floats, faces: Indices) -> int:
    start, end = half_edges(faces)
    base = length(vertices[end] - vertices[start]).reshape(-1, 3).max(axis=1)
    return int((2 * face_areas(vertices, faces) <= LEAST_HEIGHT * base).sum())
