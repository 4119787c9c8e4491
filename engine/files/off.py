"""Reads a text OFF file.

trimesh's reader is not used: it accepts a file that lacks faces, and overfills concave polygons.
"""

import re
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Indices
from ..limits import check_size
from ..shape import Shape
from .pile import Pile
from .polygons import as_indices, runs, triangulate
from .text import Text, parse_columns, parse_ragged

# Some data sets leave out the line break after the keyword.
HEADER = re.compile(r"(?:ST)?C?(?P<normals>N?)C?OFF\s*(?P<points>\d+)\s+(?P<faces>\d+)", re.I)


def read_off(path: Path) -> Shape:
    points, normals, sizes, corners = Pile(), Pile(), Pile(), Pile()
    with Text(path.open("rb")) as text:
        header = _read_header(text)
        point_count, face_count = int(header["points"]), int(header["faces"])
        check_size(point_count, face_count)
        if not point_count:
            raise MeshFlowError("it has no vertices")
        for block in text.rows(point_count, "vertex"):
            table = block.parse(partial(parse_columns, range(6 if header["normals"] else 3)))
            points.add(table[:, :3])
            if header["normals"]:
                normals.add(table[:, 3:])
        for block in text.rows(face_count, "face"):
            counts, indices = block.parse(_parse_faces)
            sizes.add(counts)
            corners.add(indices)
    faces = triangulate(points.array(), sizes.array(), corners.array())
    return Shape(points.array(), normals.array() if normals else None, faces)


def _read_header(text: Text) -> re.Match[str]:
    lines = filter(None, (line.partition("#")[0].strip() for line in text.header_lines()))
    first = next(lines, "")
    if header := HEADER.match(first) or HEADER.match(f"{first} {next(lines, '')}"):
        return header
    raise MeshFlowError("it does not start like a text OFF file")


def _parse_faces(lines: list[str]) -> tuple[Indices, Indices]:
    """Each line has a count, that many corners, and perhaps a colour."""
    values, counts = parse_ragged([line.partition("#")[0] for line in lines])
    starts = np.cumsum(counts) - counts
    sizes = as_indices(values[starts])
    if ((sizes < 0) | (sizes >= counts)).any():
        raise ValueError("a face lacks corners")
    return sizes, as_indices(values[runs(starts + 1, sizes)])
