"""Cuts a mesh at the plane x = 0, and makes a whole one from a half."""

import numpy as np

from ..geometry import Floats, Indices, undirected_keys, unit, vertices_of
from ..surface import Surface
from .seam import GAP, flat_faces

REFLECTION = np.array([-1.0, 1, 1])
FLAT = 0.1  # An open part that stays this near to the plane is a sheet that lies in it.
CRUMB = 0.05  # The area of a part that only just reached through the plane


def reflected(surface: Surface) -> Surface:
    return Surface(
        surface.vertices * REFLECTION, surface.normals * REFLECTION, surface.faces[:, ::-1]
    )


def halved(surface: Surface) -> Surface:
    """The side with x ≥ 0, which may be empty. The cut leaves slivers, for collapses to remove."""
    is_flat = _lies_in_plane(surface)
    vertices = surface.vertices.copy()
    # With no vertex on the plane, the cut is a manifold border however the faces meet it.
    is_kept = vertices[:, 0] > GAP
    vertices[~is_kept, 0] = vertices[~is_kept, 0].clip(max=-GAP / 100)
    vertices[is_flat, 0], is_kept[is_flat] = 0, True

    start, end = surface.starts, surface.ends
    crossing = np.flatnonzero(is_kept[start] != is_kept[end])
    keys = undirected_keys(start[crossing], end[crossing])
    _, first, number = np.unique(keys, return_index=True, return_inverse=True)
    a, b = start[crossing[first]], end[crossing[first]]
    share = vertices[a, :1] / (vertices[a, :1] - vertices[b, :1])

    def with_cuts(values: Floats) -> Floats:
        return np.vstack([values, (values[a] + share * (values[b] - values[a])) * [0, 1, 1]])

    cuts = np.full(len(start), -1)
    cuts[crossing] = len(vertices) + number
    faces = _clipped(np.where(is_kept[start], start, -1), cuts)
    half = Surface(with_cuts(vertices), unit(with_cuts(surface.normals)), faces).with_faces(faces)
    if not len(faces):
        return half
    area = np.bincount(half.parts, half.areas)
    return half.with_faces(half.faces[(area >= min(CRUMB, area.max()))[half.parts]])


def doubled(half: Surface, pairs: Indices) -> tuple[Surface, Indices]:
    """The half welded to its image, with the (q, 2) pairs of faces that are quads on both sides."""
    image, is_off = reflected(half), half.vertices[:, 0] != 0
    number = np.where(is_off, len(is_off) + np.cumsum(is_off) - 1, np.arange(len(is_off)))
    has_image = ~flat_faces(half)
    face_number = len(has_image) + np.cumsum(has_image) - 1
    normals = np.where(is_off[:, None], half.normals, unit(half.normals + image.normals))
    whole = Surface(
        np.vstack([half.vertices, image.vertices[is_off]]),
        np.vstack([normals, image.normals[is_off]]),
        np.vstack([half.faces, number[image.faces[has_image]]]),
    )
    return whole, np.vstack([pairs, face_number[pairs[has_image[pairs[:, 0]]]]])


def _lies_in_plane(surface: Surface) -> Indices:
    """The vertices of the parts that do."""
    part = surface.parts
    reach = np.zeros(part.max() + 1)
    np.maximum.at(reach, part, np.abs(surface.vertices[surface.faces, 0]).max(axis=1))
    is_open = np.bincount(part, (surface.twins < 0).reshape(-1, 3).any(axis=1)) > 0
    is_flat = (reach <= np.where(is_open, FLAT, GAP))[part]
    return np.flatnonzero(vertices_of(surface.faces[is_flat], len(surface.vertices)))


def _clipped(corners: Indices, cuts: Indices) -> Indices:
    """Faces from each half-edge's kept start and its cut, either of which may be -1 for none."""
    rings = np.column_stack([corners, cuts]).reshape(-1, 6)
    # Starting at a kept corner means that no diagonal joins two cuts.
    first = 2 * (corners.reshape(-1, 3) >= 0).argmax(axis=1)
    rings = np.take_along_axis(rings, (first[:, None] + np.arange(6)) % 6, axis=1)
    rings = np.take_along_axis(rings, np.argsort(rings < 0, axis=1, kind="stable"), axis=1)
    faces = np.vstack([rings[:, [0, 1, 2]], rings[:, [0, 2, 3]]])
    return faces[faces[:, 2] >= 0]
