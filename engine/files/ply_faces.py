"""Gives a PLY file's vertices their faces, with any colours or textures on them."""

from collections.abc import Iterable

import numpy as np

from ..errors import MeshFlowError
from ..paint import Material, Paint
from ..shape import Shape
from .colours import ColourPile
from .columns import Columns, colour_rows
from .pile import Pile
from .ply_header import Element
from .ply_rows import SIZES
from .polygons import as_indices, corner_places, for_triangles, runs, triangulate

CORNER_LISTS = "vertex_indices", "vertex_index"


class Faces:
    def __init__(self, element: Element, blocks: Iterable[Columns], is_textured: bool) -> None:
        lists = [item.name for item in element.properties if item.size_code]
        corners = next((name for name in CORNER_LISTS if name in lists), "")
        if not corners:
            raise MeshFlowError("its faces have no list of vertices")
        self._sizes, self._corners, self._uvs, self._slots = Pile(), Pile(), Pile(), Pile()
        self._colours = ColourPile()
        for block in blocks:
            sizes = as_indices(block[corners + SIZES])
            self._sizes.add(sizes)
            self._corners.add(as_indices(block[corners]))
            if (rows := colour_rows(block, len(sizes))) is not None:
                self._colours.add(rows)
            if is_textured and "texcoord" in lists:
                has_uvs = block["texcoord" + SIZES] == 2 * sizes
                counts = block["texcoord" + SIZES].astype(np.int64)
                uvs = np.full((len(block[corners]), 2), np.nan, np.float32)
                kept = runs((np.cumsum(counts) - counts)[has_uvs], counts[has_uvs])
                uvs[np.repeat(has_uvs, sizes)] = block["texcoord"][kept].reshape(-1, 2)
                self._uvs.add(uvs)
                if "texnumber" in block and "texnumber" not in lists:
                    self._slots.add(block["texnumber"].astype(np.int32))

    def on(self, cloud: Shape, textures: list[Material]) -> Shape:
        """A texture comes before the vertices' colours, and those before the faces'."""
        sizes, corners = self._sizes.array(), self._corners.array()
        if self._uvs and not np.isnan(self._uvs.array()).all():
            places = corner_places(cloud.points, sizes, corners)
            slots = for_triangles(self._slots.array(), sizes) if self._slots else None
            textured = Paint(None, self._uvs.array()[places], textures, slots)
            return Shape(cloud.points, cloud.normals, corners[places], paint=textured)
        paint = None
        if cloud.colours is None and (colours := self._colours.array(len(sizes))) is not None:
            paint = Paint(for_triangles(colours, sizes)[:, None])
        faces = triangulate(cloud.points, sizes, corners)
        return Shape(cloud.points, cloud.normals, faces, None, cloud.colours, paint)
