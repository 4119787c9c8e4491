"""Removes the vertices that booleans leave in flat faces and along straight edges."""

from collections.abc import Iterator

import manifold3d
import numpy as np

from ...geometry import (
    Indices,
    Mask,
    cross,
    dot,
    face_normals,
    linked_groups,
    next_half_edge,
    twin_half_edges,
    unit,
)
from ...triangles import Triangles

COPLANAR = 1 - 1e-10


def corners_only(mesh: Triangles) -> Triangles:
    """Keeps the vertices of a closed mesh where three or more planes meet."""
    vertices, faces = mesh
    start, twin, normals = faces.ravel(), twin_half_edges(faces), face_normals(*mesh)
    is_crease = dot(np.repeat(normals, 3, axis=0), normals[twin // 3]) < COPLANAR
    is_corner = np.bincount(start[is_crease], minlength=len(vertices)) > 2
    if is_corner.all():
        return mesh
    flat = np.flatnonzero(~is_crease)
    region = linked_groups(flat // 3, twin[flat] // 3, len(faces))[1]
    redone = np.unique(region[~is_corner[faces].all(axis=1)])
    kept = [faces[~np.isin(region, redone)]]
    for number in redone:
        border = np.flatnonzero(is_crease & np.repeat(region == number, 3))
        loops = [start[loop][is_corner[start[loop]]] for loop in _loops(border, twin, is_crease)]
        across = unit(np.subtract(*vertices[loops[0][:2]]))
        plane = np.column_stack([across, cross(normals[border[0] // 3], across)])
        cut = manifold3d.triangulate([vertices[loop] @ plane for loop in loops])
        kept.append(np.concatenate(loops)[cut])
    return Triangles(vertices, np.vstack(kept)).compacted()


def _loops(border: Indices, twin: Indices, is_crease: Mask) -> Iterator[list[int]]:
    """Orders the half-edges round a flat region and its holes."""
    after = next_half_edge(border)
    while not is_crease[after].all():
        after = np.where(is_crease[after], after, next_half_edge(twin[after]))
    following = dict(zip(border.tolist(), after.tolist(), strict=True))
    while following:
        loop = [next(iter(following))]
        while (step := following.pop(loop[-1])) != loop[0]:
            loop.append(step)
        yield loop
