"""Reads an OBJ file.

trimesh's reader is not used: it misplaces faces that count their vertices from the end.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Indices
from ..limits import check_size
from ..shape import Shape
from .colours import ColourPile
from .mtl import read_materials
from .obj_colours import ObjPaint, parse_points
from .pile import Pile
from .polygons import as_indices, corner_places, triangulate
from .text import Block, Text, check_is_text, check_row_count, parse_columns, parse_ragged

NOT_A_VERTEX_INDEX = re.compile(r"/\S*")


def read_obj(path: Path) -> Shape:
    check_row_count(path, b"v ", "points")
    check_row_count(path, b"f ", "triangles")
    points, normals, sizes, corners = Pile(), Pile(), Pile(), Pile()
    colours, painter = ColourPile(), ObjPaint(read_materials(path))
    with Text(path.open("rb")) as text:
        for block in _statements(text):
            starts = np.array(block.lines, "U2")
            is_point, is_face = (np.isin(starts, [kind + " ", kind + "\t"]) for kind in "vf")
            counts: Indices = np.empty(0, np.int64)
            if is_face.any():
                indices, counts = block.where(is_face).parse(_parse_faces)
                so_far = np.repeat(len(points) + np.cumsum(is_point)[is_face], counts)
                corners.add(as_indices(np.where(indices < 0, so_far + indices, indices - 1)))
                sizes.add(counts)
            painter.add(block, starts, is_face, counts)
            if is_point.any():
                points.add(parse_points(block.where(is_point), colours, len(points)))
            if not sizes and (is_normal := starts == "vn").any():
                normals.add(block.where(is_normal).parse(partial(parse_columns, (1, 2, 3))))
            check_size(len(points), len(sizes))

    if not points:
        raise MeshFlowError("it has no vertices")
    vertices, on_points = points.array(), colours.array(len(points))
    if not sizes:
        given = normals.array() if len(normals) == len(points) else None
        return Shape(vertices, given, colours=on_points)
    # A texture comes before the vertices' colours, and those before a material's plain colour.
    if painter.has_uvs:
        places = corner_places(vertices, sizes.array(), corners.array())
        paint = painter.paint(sizes.array(), places)
        if paint and paint.uvs is not None:
            on_points = None
        elif on_points is not None:
            paint = None
        return Shape(vertices, None, corners.array()[places], None, on_points, paint)
    paint = painter.paint(sizes.array(), None) if on_points is None else None
    faces = triangulate(vertices, sizes.array(), corners.array())
    return Shape(vertices, None, faces, None, on_points, paint)


def _statements(text: Text) -> Iterator[Block]:
    """Lines without their indents, and joined to any that continue them."""
    while (block := text.take()).lines:
        if block.numbers[0] == 1:
            check_is_text(block.lines[0])
        lines = list(map(str.lstrip, block.lines))
        if "\\" in "".join(lines):
            for index in range(len(lines)):
                if lines[index].startswith(("v", "f")):
                    _join_continuation(lines, index, text)
        yield Block(lines, block.numbers)


def _join_continuation(lines: list[str], first: int, text: Text) -> None:
    parts, index = [lines[first].partition("#")[0].rstrip()], first
    while parts[-1].endswith("\\"):
        index += 1
        if index < len(lines):
            following, lines[index] = lines[index], ""
        else:
            following = "".join(text.take(1).lines)
        parts[-1:] = parts[-1][:-1], following.partition("#")[0].rstrip()
    lines[first] = " ".join(parts)


def _parse_faces(lines: list[str]) -> tuple[Indices, Indices]:
    bare = "\0".join([line[1:].partition("#")[0] + " " for line in lines])
    values, counts = parse_ragged(NOT_A_VERTEX_INDEX.sub("", bare).split("\0"))
    if len(counts) != len(lines):
        raise ValueError("a face is not text")
    return as_indices(values), counts
