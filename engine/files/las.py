"""Reads LAS and LAZ surveys, through the optional laspy."""

import struct
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import MeshFlowError
from ..limits import check_size
from ..shape import Shape
from .columns import COLOURS, NORMALS, Columns, cloud_from_names, find_triple
from .text import cut_short

CHUNK_BYTES = 1 << 25
# The signature, where the points start, and how many records come before them.
START = struct.Struct("<4s92xII")
SHORTEST_RECORD = 54
DAMAGED = "its compressed points are cut short or damaged"


def read_las(path: Path) -> Shape:
    _require("laspy")
    import laspy

    size = path.stat().st_size
    _check_start(path, size)
    # The parallel decompressor allocates whatever chunk sizes the file claims.
    with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs, read_evlrs=False) as reader:
        header = reader.header
        check_size(header.point_count, 0)
        if not header.point_count:
            raise MeshFlowError("it has no points")
        if header.are_points_compressed:
            _require("lazrs")
            _check_chunk_table(path, header.offset_to_point_data, size)
        elif header.offset_to_point_data + header.point_count * header.point_format.size > size:
            raise cut_short("point")
        return cloud_from_names(_blocks(reader))


def _require(library: str) -> None:
    if find_spec(library) is None:
        raise MeshFlowError(
            f'it needs {library}, which is optional. Add it with: pip install "laspy[lazrs]"'
        )


def _check_start(path: Path, size: int) -> None:
    """laspy reads as many records as the header claims, even past the end of the file."""
    with path.open("rb") as file:
        signature, offset, records = START.unpack(file.read(START.size).ljust(START.size, b"\xff"))
    if signature != b"LASF":
        raise MeshFlowError("it does not start like a LAS file")
    if not records * SHORTEST_RECORD <= offset <= size:
        raise MeshFlowError("it ends inside its header")


def _check_chunk_table(path: Path, points_start: int, size: int) -> None:
    """lazrs ends the whole process if it cannot allocate the table that a damaged file claims."""
    with path.open("rb") as file:

        def number_at(offset: int, length: int) -> int:
            file.seek(offset)
            return int.from_bytes(file.read(length), "little", signed=True)

        table = number_at(points_start, 8)
        if table <= points_start:  # A streaming writer puts the table's place at the very end.
            table = number_at(size - 8, 8)
        if not points_start < table <= size - 8 or not 0 <= number_at(table + 4, 4) <= size // 20:
            raise MeshFlowError(DAMAGED)


def _blocks(reader: Any) -> Iterator[Columns]:
    layout = reader.header.point_format
    names = ["x", "y", "z", *find_triple(layout.extra_dimension_names, NORMALS)]
    colours = find_triple(layout.dimension_names, COLOURS)
    try:
        for chunk in reader.chunk_iterator(CHUNK_BYTES // layout.size):
            block = {name: np.asarray(chunk[name], np.float64) for name in names}
            yield block | {name: np.asarray(chunk[name]) for name in colours}
    except BaseException as error:
        # The decompressor is written in Rust, and its panics are not an Exception.
        if type(error).__name__ not in ("LazrsError", "PanicException"):
            raise
        raise MeshFlowError(DAMAGED) from error
