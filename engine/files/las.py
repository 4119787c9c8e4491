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
from .columns import NORMALS, Columns, cloud_from_names, find_triple
from .text import cut_short

CHUNK_BYTES = 1 << 25
# The signature, where the points start, and how many records come before them.
START = struct.Struct("<4s92xII")
SHORTEST_RECORD = 54


def read_las(path: Path) -> Shape:
    _require("laspy")
    import laspy

    size = path.stat().st_size
    _check_start(path, size)
    with laspy.open(path, read_evlrs=False) as reader:
        header = reader.header
        check_size(header.point_count, 0)
        if header.are_points_compressed:
            _require("lazrs")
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


def _blocks(reader: Any) -> Iterator[Columns]:
    layout = reader.header.point_format
    names = ["x", "y", "z", *find_triple(layout.extra_dimension_names, NORMALS)]
    try:
        for chunk in reader.chunk_iterator(CHUNK_BYTES // layout.size):
            yield {name: np.asarray(chunk[name], np.float64) for name in names}
    except BaseException as error:
        # The decompressor is written in Rust, and its panics are not an Exception.
        if type(error).__name__ not in ("LazrsError", "PanicException"):
            raise
        raise MeshFlowError("its compressed points are cut short or damaged") from error
