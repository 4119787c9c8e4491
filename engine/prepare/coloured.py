"""Draws points from a shape together with their colours."""

from collections import defaultdict

import numpy as np

from ..geometry import Floats, Indices, Mask, face_areas, points_on_faces, vertices_of
from ..limits import MIN_POINTS
from ..paint import Material, Paint, to_fractions, to_linear, to_srgb
from ..shape import Shape
from .sampling import FACE_CHUNK, FAINT


def draw_coloured(
    shape: Shape, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats] | None:
    if shape.faces is not None:
        loose = np.count_nonzero(~vertices_of(shape.faces, len(shape.points)))
        if loose < max(MIN_POINTS, len(shape.points) / 2):  # Else it is meshed as a cloud.
            return _from_surface(shape, shape.faces, count, rng)
    if shape.colours is None:
        return None
    x, y, z = np.isfinite(shape.points).T
    usable = np.flatnonzero(x & y & z)
    if not len(usable):
        return None
    if shape.opacity is not None:
        opacity = shape.opacity[usable]
        usable = usable[opacity >= FAINT * np.quantile(opacity, 0.95)]
    rows = rng.choice(usable, min(count, len(usable)), replace=False)
    return shape.points[rows].astype(np.float64), to_fractions(shape.colours[rows])


def _from_surface(
    shape: Shape, faces: Indices, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats] | None:
    vertices = shape.points.astype(np.float64, copy=False)
    chunks = np.split(faces, range(FACE_CHUNK, len(faces), FACE_CHUNK))
    with np.errstate(all="ignore"):
        areas = np.concatenate([face_areas(vertices, chunk) for chunk in chunks])
    areas[~np.isfinite(areas)] = 0
    if not areas.any():
        return None
    drawn = rng.choice(len(faces), count, p=areas / areas.sum())
    weights = rng.dirichlet(np.ones(3), count)

    paint = shape.paint or Paint()
    layers = [] if shape.colours is None else [shape.colours[faces[drawn]]]
    layers += [] if paint.corners is None else [paint.corners[drawn]]
    light = [(to_linear(to_fractions(layer)) * weights[..., None]).sum(axis=1) for layer in layers]
    if (materials := _material_light(paint, drawn, weights)) is not None:
        light.append(materials)
    if not light:
        return None
    return points_on_faces(vertices, faces[drawn], weights), to_srgb(np.prod(light, axis=0))


def _material_light(paint: Paint, drawn: Indices, weights: Floats) -> Floats | None:
    """Linear colours, or None if no material that was drawn has any."""
    slots = np.zeros(len(drawn), int) if paint.slots is None else paint.slots[drawn]
    uvs = np.full((len(drawn), 2), np.nan)
    if paint.uvs is not None:
        uvs = np.einsum("nc,nck->nk", weights, paint.uvs[drawn])
    slots_of = defaultdict(list)  # Instances share a material, whose texture is decoded once.
    for slot, material in enumerate(paint.materials):
        slots_of[material].append(slot)

    light, is_coloured = np.ones((len(drawn), 3)), False
    for material, own in slots_of.items():
        on_it = np.isin(slots, own)
        if material.colour is not None and on_it.any():
            light[on_it], is_coloured = to_linear(to_fractions(material.colour)[:3]), True
        is_coloured |= _apply_texture(material, uvs, on_it & np.isfinite(uvs).all(axis=1), light)
    return light if is_coloured else None


def _apply_texture(material: Material, uvs: Floats, rows: Mask, light: Floats) -> bool:
    if not rows.any():
        return False
    texture = material.texture() if callable(material.texture) else material.texture
    if texture is None or not texture.size:
        return False
    spots = uvs[rows]
    if material.repeats:  # Exactly 1 stays, as palettes put whole faces on the very edge.
        spots = np.where(np.abs(spots - 0.5) > 0.5 + 1e-6, spots % 1, spots)
    size = np.array(texture.shape[1::-1])
    column, row = (spots * size).clip(0, size - 1).astype(int).T
    light[rows] *= to_linear(to_fractions(texture[-1 - row, column, :3]))
    return True
