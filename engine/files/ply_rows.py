"""Reads one element of a PLY file, in blocks of columns.

A list property gives two columns: its values end to end, and its sizes under its name plus SIZES.
"""

import os
import struct
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..errors import MeshFlowError
from .columns import Columns
from .pile import BLOCK
from .ply_header import Element, Property
from .polygons import as_indices, runs
from .text import Text, cut_short, parse_columns, parse_ragged

SIZES = " sizes"
WINDOW = 1 << 20  # Bytes read at a time.


def text_blocks(text: Text, element: Element) -> Iterator[Columns]:
    for block in text.rows(element.count, element.name):
        yield block.parse(partial(_parse_text, element.properties))


def _parse_text(properties: list[Property], lines: list[str]) -> Columns:
    if not any(item.size_code for item in properties):
        table = parse_columns(range(len(properties)), lines)
        return {item.name: column for item, column in zip(properties, table.T, strict=True)}
    values, counts = parse_ragged(lines)
    ends = np.cumsum(counts)
    at = ends - counts
    columns: dict[str, NDArray[Any]] = {}
    for name, _, size_code in properties:
        sizes: NDArray[Any] = np.ones_like(at)
        if size_code:
            sizes = columns[name + SIZES] = as_indices(values[at])
            at = at + 1
        if ((sizes < 0) | (at + sizes > ends)).any():
            raise ValueError("a row is too short")
        columns[name], at = values[runs(at, sizes)], at + sizes
    return columns


def binary_blocks(file: BinaryIO, element: Element, order: str) -> Iterator[Columns]:
    properties, left = element.properties, element.count
    shortest = struct.calcsize(order + "".join(item.size_code or item.code for item in properties))
    if left * shortest > os.fstat(file.fileno()).st_size - file.tell():
        raise cut_short(element.name)
    while left:
        data = file.read(WINDOW)
        bounds = _row_bounds(data, properties, order, 1)
        if len(bounds) == 1:
            if len(data) == WINDOW:
                raise MeshFlowError(f"a {element.name} claims an impossibly long list")
            raise cut_short(element.name)
        # Usually every row is laid out like the first, and they can all be read at once.
        count = min(left, len(data) // bounds[1])
        columns, used = _alike_rows(data, properties, order, count), count * bounds[1]
        if columns is None:
            bounds = _row_bounds(data, properties, order, min(left, 4 * BLOCK))
            count, used = len(bounds) - 1, bounds[-1]
            columns = _unlike_rows(data, properties, order, np.array(bounds[:-1]))
        file.seek(used - len(data), os.SEEK_CUR)
        left -= count
        yield columns


def _row_bounds(data: bytes, properties: list[Property], order: str, count: int) -> list[int]:
    """Where each whole row starts, and where the last one ends."""
    lists, fixed = [], 0  # `fixed` counts the bytes since the last list.
    for _, code, size_code in properties:
        item_size = struct.calcsize(order + code)
        if size_code:
            size = struct.Struct(order + size_code.upper())  # Unsigned, so that `at` only grows.
            lists.append((fixed, size.unpack_from, size.size, item_size))
        fixed = 0 if size_code else fixed + item_size
    bounds, at = [0], 0
    try:
        for _ in range(count):
            for gap, unpack, size_size, item_size in lists:
                at += gap + size_size + unpack(data, at + gap)[0] * item_size
            at += fixed
            if at > len(data):
                break
            bounds.append(at)
    except (struct.error, OverflowError):
        pass  # The data ends inside this row.
    return bounds


def _alike_rows(data: bytes, properties: list[Property], order: str, count: int) -> Columns | None:
    def strided(code: str, offset: int, size: int) -> NDArray[Any]:
        kind = np.dtype(order + code)
        return np.ndarray((count, size), kind, data, offset, (stride, kind.itemsize))

    stride, at, columns = _row_bounds(data, properties, order, 1)[1], 0, {}
    for name, code, size_code in properties:
        size = 1
        if size_code:
            sizes = columns[name + SIZES] = strided(size_code.upper(), at, 1)[:, 0]
            if (sizes != sizes[0]).any():
                return None
            size, at = int(sizes[0]), at + sizes.itemsize
        columns[name] = strided(code, at, size).reshape(-1)
        at += size * columns[name].itemsize
    return columns


def _unlike_rows(data: bytes, properties: list[Property], order: str, at: NDArray[Any]) -> Columns:
    def take(code: str, sizes: NDArray[Any]) -> NDArray[Any]:
        nonlocal at
        kind = np.dtype(order + code)
        lengths = sizes.astype(np.int64) * kind.itemsize
        values, at = np.frombuffer(data, np.uint8)[runs(at, lengths)].view(kind), at + lengths
        return values

    columns = {}
    for name, code, size_code in properties:
        sizes = np.ones_like(at)
        if size_code:
            sizes = columns[name + SIZES] = take(size_code.upper(), sizes)
        columns[name] = take(code, sizes)
    return columns
