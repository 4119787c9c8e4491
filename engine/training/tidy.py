"""Makes a mesh into one that a network could predict from its surface."""

import fast_simplification
import manifold3d
import numpy as np
from scipy.spatial import KDTree

from ..geometry import (
    Floats,
    Indices,
    cross,
    dot,
    face_normals,
    half_edges,
    linked_groups,
    next_half_edge,
    sum_rows,
    twin_half_edges,
    undirected_keys,
    unit,
    vertex_parts,
)
from ..groups import first_disjoint
from ..repair.patch import border_loops
from ..spatial.crossings import crossing_pairs
from ..surface import Surface
from ..triangles import Triangles

FLAT = 0.9995  # The cosine between two faces' normals
FLIP_ROUNDS = 30
THINNEST_SOLID = 1e-3  # Volume over area
SLACK = 3e-4  # Exported coordinates are about this exact.


def weld(mesh: Triangles, radius: float) -> Triangles:
    """Merges detail finer than `radius`."""
    count = len(mesh.vertices)
    owner = list(range(count))
    for first, second in sorted(KDTree(mesh.vertices).query_pairs(radius)):
        if owner[first] == first and owner[second] == second:
            owner[second] = first
    group = np.array(owner, np.int64)
    sizes = np.bincount(group, minlength=count).clip(min=1)
    vertices = sum_rows(mesh.vertices, group, count) / sizes[:, None]
    return Triangles(vertices, group[mesh.faces]).compacted()


def decimated(mesh: Triangles, vertices: int) -> Triangles:
    """About that many vertices, by quadric edge collapse."""
    faces = max(4, len(mesh.faces) * vertices // len(mesh.vertices))
    found = fast_simplification.simplify(mesh.vertices, mesh.faces, target_count=faces, agg=4)
    return Triangles(found[0], found[1].astype(np.int64)).compacted()


def flip_flat_to_delaunay(mesh: Triangles) -> Triangles:
    """Exporters cut flat polygons up in any way. This picks the one way that can be predicted."""
    vertices, faces = mesh.vertices, mesh.faces.copy()
    for _ in range(FLIP_ROUNDS):
        (a, b), c = half_edges(faces), faces[:, [2, 0, 1]].ravel()
        twin, normals = _sole_twins(faces), np.repeat(face_normals(vertices, faces), 3, axis=0)
        cosine = dot(unit(vertices[a] - vertices[c]), unit(vertices[b] - vertices[c]))
        angle, d = np.arccos(cosine.clip(-1, 1)), c[twin]
        is_bad = (twin >= 0) & (a < b) & (c != d) & (dot(normals, normals[twin]) > FLAT)
        bad = np.flatnonzero(is_bad & (angle + angle[twin] > np.pi + 0.02))
        diagonals = undirected_keys(c[bad], d[bad])
        is_new = ~np.isin(diagonals, undirected_keys(a, b))
        claims = np.column_stack([bad // 3, twin[bad] // 3, -diagonals])[is_new].tolist()
        if not len(bad := bad[is_new][first_disjoint(claims, claims)]):
            break
        faces[bad // 3] = np.column_stack([a, d, c])[bad]
        faces[twin[bad] // 3] = np.column_stack([b, c, d])[bad]
    return Triangles(vertices, faces)


def outer_surface(mesh: Triangles) -> Triangles | None:
    """The union of a mesh's overlapping parts, as a scan finds it. None if they are no solids."""
    if mesh.is_manifold() and not len(crossing_pairs(*mesh, SLACK)):
        return mesh
    vertices, faces = _capped(_taken_apart(mesh))
    part = vertex_parts(faces, len(vertices))[faces[:, 0]]
    pieces = (Triangles(vertices, faces[part == number]) for number in np.unique(part))
    try:
        solids = [_solid(piece) for piece in pieces]
    except manifold3d.ManifoldError:
        return None
    solids = [solid for solid in solids if solid.volume() > THINNEST_SOLID * solid.surface_area()]
    union = manifold3d.Manifold.batch_boolean(solids, manifold3d.OpType.Add)
    shells = [shell for shell in union.decompose() if shell.volume() > 0]  # The rest are voids.
    if not shells:
        return None
    union = manifold3d.Manifold.batch_boolean(shells, manifold3d.OpType.Add)
    result = union.as_original().simplify(SLACK).to_mesh64()
    return Triangles(np.array(result.vert_properties), np.array(result.tri_verts, np.int64))


def _solid(mesh: Triangles) -> manifold3d.Manifold:
    vertices, faces = mesh.with_used_vertices()
    return manifold3d.Manifold(manifold3d.Mesh64(vertices, faces.astype(np.uint64)))


def _sole_twins(faces: Indices) -> Indices:
    """Twins across the edges that have exactly two faces, and otherwise -1."""
    keys = undirected_keys(*half_edges(faces))
    _, edge, uses = np.unique(keys, return_inverse=True, return_counts=True)
    return np.where(uses[edge] == 2, twin_half_edges(faces), -1)


def _taken_apart(mesh: Triangles) -> Triangles:
    """Parts that only touch each get their own vertices."""
    twin = _sole_twins(mesh.faces)
    inner = np.flatnonzero(twin >= 0)
    count, fan = linked_groups(inner, next_half_edge(twin[inner]), len(twin))
    vertices = np.empty((count, 3))
    vertices[fan] = mesh.vertices[mesh.faces.ravel()]
    return Triangles(vertices, fan.reshape(-1, 3).astype(np.int64))


def _capped(mesh: Triangles) -> Triangles:
    vertices, faces = mesh
    ends = half_edges(faces)[1]
    rings = (ends[loop] for loop in border_loops(Surface(vertices, vertices, faces)))
    caps = [ring[_lid(vertices[ring])] for ring in rings if len(ring) > 2]
    return Triangles(vertices, np.vstack([faces, *caps]))


def _lid(ring: Floats) -> Indices:
    normal = cross(ring, np.roll(ring, -1, axis=0)).sum(axis=0)
    across = unit(cross(normal, np.array([0.31, 0.53, 0.79])))
    flat = ring @ np.column_stack([across, unit(cross(normal, across))])
    return np.array(manifold3d.triangulate([flat]), np.int64).reshape(-1, 3)
