"""Meets the vertex budget, which the network only aims at, by collapsing the cheapest edges.

A collapse merges a vertex into a neighbour, so every vertex that stays is one the network made.
"""

import numpy as np

from ..errors import MeshFlowError
from ..geometry import (
    Floats,
    Indices,
    border_vertices,
    dot,
    face_cross,
    half_edges,
    length,
    sum_rows,
    twin_half_edges,
    unit,
    vertex_parts,
)
from .surface import Surface

ROUND_SHARE = 0.03  # Costs go stale as edges collapse, so a round removes only this share.
LENGTH_COST = 1e-4  # Breaks ties on flat faces in favour of short edges.
LEAST_ALIGNMENT = 0.2  # The cosine of the most that a collapse may turn a face.


def collapse_to_budget(surface: Surface, budget: int) -> Surface:
    if len(surface.vertices) <= budget:
        return surface
    faces, quadrics = surface.faces, _quadrics(surface.vertices, surface.faces)
    while (count := len(np.unique(faces))) > budget:
        quota = min(count - budget, 1 + int(ROUND_SHARE * count))
        fewer = _collapse_round(surface.vertices, faces, quadrics, quota)
        faces = fewer if len(fewer) < len(faces) else _drop_smallest_part(surface, faces, budget)
    return surface.with_faces(faces)


def _quadrics(vertices: Floats, faces: Indices) -> Floats:
    """For each vertex, the 4 x 4 form of squared distance to its faces and to its borders."""
    start, end = half_edges(faces)
    cross = np.repeat(face_cross(vertices, faces), 3, axis=0)
    border = twin_half_edges(faces) < 0
    along = (vertices[end] - vertices[start])[border]
    fence = np.cross(along, unit(cross[border])) * length(along)[:, None]
    at, direction = (
        np.concatenate([start, start[border], end[border]]),
        np.vstack([cross, fence, fence]),
    )
    normal = unit(direction)
    plane = np.column_stack([normal, -dot(normal, vertices[at])])
    forms = np.einsum("n,ni,nj->nij", length(direction), plane, plane)
    return sum_rows(forms.reshape(-1, 16), at, len(vertices)).reshape(-1, 4, 4)


def _collapse_round(vertices: Floats, faces: Indices, quadrics: Floats, quota: int) -> Indices:
    """Collapses up to `quota` edges that share no face, and merges their `quadrics` in place."""
    start, end = half_edges(faces)
    border = twin_half_edges(faces) < 0
    # A border vertex may only slide along its border.
    allowed = border | ~border_vertices(faces, len(vertices))[start]
    gone, kept = np.append(start[allowed], end[border]), np.append(end[allowed], start[border])
    target = np.column_stack([vertices[kept], np.ones(len(kept))])
    cost = np.einsum("ni,nij,nj->n", target, quadrics[gone] + quadrics[kept], target)
    cost += LENGTH_COST * length(vertices[gone] - vertices[kept]) ** 4

    order = np.argsort(start, kind="stable")
    fans = np.split(faces[order // 3], np.searchsorted(start[order], np.arange(1, len(vertices))))
    merged_into, locked = np.arange(len(vertices)), np.zeros(len(vertices), bool)
    for edge in np.argsort(cost, kind="stable"):
        a, b = gone[edge], kept[edge]
        if locked[a] or locked[b] or not _can_collapse(vertices, a, b, fans[a], fans[b]):
            continue
        merged_into[a] = b
        quadrics[b] += quadrics[a]
        locked[fans[a]] = locked[fans[b]] = True
        quota -= 1
        if not quota:
            break
    faces = merged_into[faces]
    return faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]


def _can_collapse(
    vertices: Floats, gone: int, kept: int, gone_fan: Indices, kept_fan: Indices
) -> bool:
    """Whether the mesh would keep its topology, and no face would fold over."""
    on_edge = (gone_fan == kept).any(axis=1)
    if set(gone_fan.flat) & set(kept_fan.flat) != set(gone_fan[on_edge].flat):
        return False
    before = gone_fan[~on_edge]
    after = np.where(before == gone, kept, before)
    if not {frozenset(face) for face in kept_fan.tolist()}.isdisjoint(
        map(frozenset, after.tolist())
    ):
        return False
    alignment = dot(unit(face_cross(vertices, before)), unit(face_cross(vertices, after)))
    return bool((alignment > LEAST_ALIGNMENT).all())


def _drop_smallest_part(surface: Surface, faces: Indices, budget: int) -> Indices:
    """The last resort, when no edge can collapse. The coverage check reports what is lost."""
    parts, part = np.unique(
        vertex_parts(faces, len(surface.vertices))[faces[:, 0]], return_inverse=True
    )
    if len(parts) == 1:
        raise MeshFlowError(f"This shape does not fit in {budget} vertices. Raise the budget.")
    area = np.bincount(part, length(face_cross(surface.vertices, faces)))
    return faces[part != area.argmin()]
