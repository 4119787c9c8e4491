"""Reads an STL file, and joins the corners that its triangles share.

trimesh's reader is not used: it needs five to ten times the file's size in memory, and takes a
binary file that is cut short for an empty one.
"""

from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Floats
from ..limits import check_size
from ..shape import Shape
from .columns import read_records
from .pile import BLOCK, Pile
from .text import Text, cut_short, parse_columns

HEADER_BYTES = 84
TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
MIXER = np.uint64(0x9E3779B97F4A7C15)  # Odd, so that multiplying by it loses no bits.


def read_stl(path: Path) -> Shape:
    with path.open("rb") as file:
        start = file.read(HEADER_BYTES)
        count = int.from_bytes(start[80:], "little")
        # Binary files may begin with "solid" too, but no count in range looks like text.
        if len(start) == HEADER_BYTES and start[-1] < ord("\t"):
            check_size(0, count)
            if HEADER_BYTES + count * TRIANGLE.itemsize > path.stat().st_size:
                raise cut_short("triangle")
            corners = Pile()
            for rows in read_records(file, TRIANGLE, count):
                corners.add(rows["corners"].reshape(-1, 3))
        elif b"solid" in start.lower():
            file.seek(0)
            corners = _read_text(file)
        else:
            raise MeshFlowError("it does not start like an STL file")
    if not corners:
        raise MeshFlowError("it has no faces")
    return _weld(corners.array())


def _read_text(file: BinaryIO) -> Pile:
    corners, last_word = Pile(), ""
    with Text(file) as text:
        while (block := text.take()).lines:
            words = [line.lstrip()[:6].lower() for line in block.lines]
            last_word = next((w for w in reversed(words) if w[:1].isalpha()), last_word)
            if (rows := block.where([word == "vertex" for word in words])).lines:
                corners.add(rows.parse(partial(parse_columns, (1, 2, 3))))
    if not last_word.startswith(("endsol", "end so")) or len(corners) % 3:
        raise cut_short("triangle")
    return corners


def _weld(corners: Floats) -> Shape:
    """Sorting by a hash brings equal corners together, much faster than sorting by rows."""
    corners += 0  # Turns -0 into 0.
    hashes = np.zeros(len(corners), np.uint64)
    for bits in corners.view(f"u{corners.itemsize}").T:
        hashes ^= bits
        hashes ^= hashes >> np.uint64(32)
        hashes *= MIXER
    order = np.argsort(hashes)
    del hashes
    points, vertex_of = Pile(), np.empty(len(corners), np.int32)
    previous = np.full((1, 3), np.nan, corners.dtype)
    for at in range(0, len(order), BLOCK):
        rows = corners[order[at : at + BLOCK]]
        is_new = (rows != np.vstack([previous, rows[:-1]])).any(axis=1)
        vertex_of[order[at : at + BLOCK]] = len(points) - 1 + np.cumsum(is_new)
        points.add(rows[is_new])
        previous = rows[-1:]
    return Shape(points.array(), faces=vertex_of.reshape(-1, 3))
