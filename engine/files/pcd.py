"""Reads the Point Cloud Library's PCD files, through pypcd4.

Text rows are read here: pypcd4 rounds them to 32 bits, and refuses spaces at the end of a line.
"""

import os
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from ..errors import MeshFlowError
from ..limits import MAX_FILE_BYTES, check_size
from ..shape import Shape
from .columns import PACKED_COLOURS, Columns, cloud_from_names, read_records, split_fields
from .pile import BLOCK
from .text import LONGEST_HEADER_LINE, Text, cut_short, parse_columns

if TYPE_CHECKING:
    from pypcd4.pypcd4 import MetaData

MAX_HEADER_LINES = 1_000
MAX_COLUMNS = 10_000


def read_pcd(path: Path) -> Shape:
    from pypcd4.pypcd4 import Encoding, PointCloud  # Slow to import.

    with path.open("rb") as file:
        header, line_count = _read_header(file)
        if header.data == Encoding.ASCII:
            with Text(file, line_count) as text:
                return cloud_from_names(_text_blocks(text, header))
        layout = header.build_dtype()
        size = header.points * layout.itemsize
        if header.data == Encoding.BINARY:
            _check_holds(file, size)
            return cloud_from_names(map(split_fields, read_records(file, layout, header.points)))
        _check_compressed(file, size)
        file.seek(0)
        try:
            rows = PointCloud.from_fileobj(file).pc_data
        except (TypeError, ValueError, RuntimeError) as error:
            raise MeshFlowError("its header or its compressed points are damaged") from error
    return cloud_from_names(
        split_fields(rows[at : at + BLOCK]) for at in range(0, len(rows), BLOCK)
    )


def _read_header(file: BinaryIO) -> tuple["MetaData", int]:
    from pypcd4.pypcd4 import MetaData

    lines: list[str] = []
    while not (lines and lines[-1].startswith("DATA")):
        line = file.readline(LONGEST_HEADER_LINE)
        if not line or len(lines) == MAX_HEADER_LINES:
            raise MeshFlowError("it has no whole PCD header")
        lines.append(line.decode("utf-8-sig", "replace").strip())
    # pypcd4 takes only the latest version, but older ones differ just in what they leave out.
    fields = next((line.split()[1:] for line in lines if line.startswith("FIELDS")), [])
    entries = [line for line in lines if not line.startswith("VERSION")]
    try:
        header = MetaData.parse_header(["COUNT" + " 1" * len(fields), *entries])
    except (ValueError, IndexError) as error:
        raise MeshFlowError("its header lacks an entry, or has one that is not valid") from error
    check_size(header.points, 0)
    if not header.points:
        raise MeshFlowError("it has no points")
    if {len(header.size), len(header.type), len(header.count)} != {len(header.fields)}:
        raise MeshFlowError("its header does not give every field a size, a type and a count")
    if sum(header.count) > MAX_COLUMNS:
        raise MeshFlowError(f"its header claims {sum(header.count):,} values for each point")
    return header, len(lines)


def _text_blocks(text: Text, header: "MetaData") -> Iterator[Columns]:
    layout = header.build_dtype()
    names = layout.names or ()
    for block in text.rows(header.points, "point"):
        table = block.parse(partial(parse_columns, range(len(names))))
        columns = dict(zip(names, table.T, strict=True))
        for name in columns.keys() & PACKED_COLOURS:
            # Some writers declare a float, and print its bits as a whole number.
            values = columns[name]
            is_bits = layout[name].kind != "f" or (
                values.min() >= 255 << 24 and values.max() < 2**32
            )
            columns[name] = values.astype(np.int64).astype("u4") if is_bits else values.astype("f4")
        yield columns


def _check_holds(file: BinaryIO, size: int) -> None:
    if size > os.fstat(file.fileno()).st_size - file.tell():
        raise cut_short("point")


def _check_compressed(file: BinaryIO, size: int) -> None:
    """pypcd4 allocates whatever sizes the file claims."""
    if size > MAX_FILE_BYTES:
        raise MeshFlowError(f"unpacked, it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
    _check_holds(file, 8)
    packed, unpacked = struct.unpack("<II", file.read(8))
    _check_holds(file, packed)
    if unpacked != size:
        raise MeshFlowError("its compressed points do not match its header")
