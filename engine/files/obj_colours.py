"""Gathers an OBJ file's vertex colours, materials and UVs while its geometry is read."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..geometry import Floats, Indices, Mask
from ..paint import Material, Paint
from .colours import ColourPile
from .pile import Pile
from .polygons import as_indices, for_triangles
from .text import Block, parse_columns, parse_ragged

UV_INDEX = re.compile(r"[^\s/]+(?:/([^\s/]*))?\S*")


def parse_points(block: Block, colours: ColourPile, start: int) -> Floats:
    """The positions on `v` lines. Any colours after them go to `colours`."""
    with suppress(ValueError):
        table = parse_columns(range(1, 7), block.lines)
        colours.add(table[:, 3:], start)
        return table[:, :3]
    points = block.parse(partial(parse_columns, (1, 2, 3)))
    if "".join(block.lines).count(" ") > 3 * len(points):  # Only some objects may be coloured.
        has_colour = np.array([len(line.partition("#")[0].split()) > 6 for line in block.lines])
        if has_colour.any():
            with suppress(ValueError):
                rows = np.full(points.shape, np.nan)
                rows[has_colour] = parse_columns((4, 5, 6), block.where(has_colour).lines)
                colours.add(rows, start)
    return points


class ObjPaint:
    def __init__(self, materials: dict[str, Material]) -> None:
        self._materials = list(materials.values())
        self._slot_of = {name: slot for slot, name in enumerate(materials)}
        self._slot = 0 if len(materials) == 1 else -1
        self._slots, self._uvs, self._uv_corners = Pile(), Pile(), Pile()
        self.has_uvs = any(material.texture is not None for material in self._materials)

    def add(self, block: Block, starts: NDArray[Any], is_face: Mask, counts: Indices) -> None:
        """`starts` has each line's first two letters, and `counts` each face's corners."""
        if not self._materials:
            return
        changes, slots = starts == "us", [self._slot]
        for line in block.where(changes).lines:
            slots.append(self._slot_of.get(line.removeprefix("usemtl").strip(), -1))
        self._slots.add(np.array(slots, np.int32)[np.cumsum(changes)[is_face]])
        self._slot = slots[-1]
        if self.has_uvs:
            try:
                self._add_uvs(block, starts == "vt", is_face, counts)
            except ValueError:
                self.has_uvs = False

    def _add_uvs(self, block: Block, is_uv: Mask, is_face: Mask, counts: Indices) -> None:
        if is_face.any():
            indices = _uv_indices(block.where(is_face).lines, int(counts.sum()))
            so_far = np.repeat(len(self._uvs) + np.cumsum(is_uv)[is_face], counts)
            self._uv_corners.add(as_indices(np.where(indices < 0, so_far + indices, indices - 1)))
        if is_uv.any():
            self._uvs.add(parse_columns((1, 2), block.where(is_uv).lines).astype(np.float32))

    def paint(self, sizes: Indices, places: Indices | None) -> Paint | None:
        """`places` has each triangle's corners among the file's, if there are UVs."""
        if not self._materials:
            return None
        uvs = None
        if places is not None and self._uvs:
            self._uvs.add(np.full((1, 2), np.nan))  # For the corners that have none
            indices = self._uv_corners.array().clip(-1, len(self._uvs) - 1)
            uvs = self._uvs.array()[indices[places]]
        return Paint(None, uvs, self._materials, for_triangles(self._slots.array(), sizes))


def _uv_indices(lines: list[str], count: int) -> Floats:
    """0 for a corner without one."""
    text = " ".join([line[1:].partition("#")[0] for line in lines])
    if text.count("/") == 2 * count or (text.count("/") == count and "//" not in text):
        values = parse_ragged([text.replace("//", "/0/").replace("/", " ")])[0]
        if count and len(values) in (2 * count, 3 * count):
            return values.reshape(count, -1)[:, 1]
    return np.array([index or "0" for index in UV_INDEX.findall(text)], float).reshape(count)
