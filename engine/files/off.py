"""Reads a text OFF file.

trimesh's reader is not used: it accepts a file that lacks faces, and overfills concave polygons.
"""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Floats, Indices
from ..limits import check_size
from ..paint import Paint
from ..shape import Shape
from .colours import ColourPile
from .pile import Pile
from .polygons import as_indices, for_triangles, runs, triangulate
from .text import Text, parse_columns, parse_ragged

# Some data sets leave out the line break after the keyword.
HEADER = re.compile(r"(?:ST)?(?P<kinds>C?N?C?)OFF\s*(?P<points>\d+)\s+(?P<faces>\d+)", re.I)


def read_off(path: Path) -> Shape:
    points, normals, sizes, corners = Pile(), Pile(), Pile(), Pile()
    colours, face_colours = ColourPile(), ColourPile()
    with Text(path.open("rb")) as text:
        header = _read_header(text)
        point_count, face_count = int(header["points"]), int(header["faces"])
        check_size(point_count, face_count)
        if not point_count:
            raise MeshFlowError("it has no vertices")
        has_normals, has_colours = (letter in header["kinds"].upper() for letter in "NC")
        width = 6 if has_normals else 3
        for block in text.rows(point_count, "vertex"):
            table = None
            if has_colours:
                with suppress(ValueError):
                    table = parse_columns(range(width + 3), block.lines)
                    colours.add(table[:, width:], len(points))
            if table is None:
                table = block.parse(partial(parse_columns, range(width)))
            points.add(table[:, :3])
            if has_normals:
                normals.add(table[:, 3:6])
        for block in text.rows(face_count, "face"):
            counts, indices, rows = block.parse(_parse_faces)
            if not np.isnan(rows).all():
                face_colours.add(rows, len(sizes))
            sizes.add(counts)
            corners.add(indices)
    faces = triangulate(points.array(), sizes.array(), corners.array())
    on_points, on_faces, paint = colours.array(len(points)), face_colours.array(len(sizes)), None
    if on_points is None and on_faces is not None:
        paint = Paint(for_triangles(on_faces, sizes.array())[:, None])
    return Shape(
        points.array(), normals.array() if normals else None, faces, None, on_points, paint
    )


def _read_header(text: Text) -> re.Match[str]:
    lines = filter(None, (line.partition("#")[0].strip() for line in text.header_lines()))
    first = next(lines, "")
    if header := HEADER.match(first) or HEADER.match(f"{first} {next(lines, '')}"):
        return header
    raise MeshFlowError("it does not start like a text OFF file")


def _parse_faces(lines: list[str]) -> tuple[Indices, Indices, Floats]:
    """Each line has a count, that many corners, and perhaps a colour."""
    values, counts = parse_ragged([line.partition("#")[0] for line in lines])
    starts = np.cumsum(counts) - counts
    sizes = as_indices(values[starts])
    if ((sizes < 0) | (sizes >= counts)).any():
        raise ValueError("a face lacks corners")
    has_colour, colours = counts > sizes + 3, np.full((len(sizes), 3), np.nan)
    colours[has_colour] = values[(starts + sizes)[has_colour, None] + [1, 2, 3]]
    return sizes, as_indices(values[runs(starts + 1, sizes)]), colours
