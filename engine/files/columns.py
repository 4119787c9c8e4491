"""Finds the positions, normals, colours and opacity among a cloud's columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ..errors import MeshFlowError
from ..geometry import length
from ..limits import check_size
from ..shape import Shape
from .colours import ColourPile, UnnamedColours
from .pile import BLOCK, Pile
from .splats import BASE_COLOUR, decode_colours, decode_opacity

Columns = Mapping[str, NDArray[Any]]

POSITIONS = (
    "x y z",
    "positionx positiony positionz",
    "points0 points1 points2",
    "easting northing elevation",
    "easting northing height",
)
NORMALS = "nx ny nz", "normalx normaly normalz", "normals0 normals1 normals2"
COLOURS = (
    "red green blue",
    "r g b",
    "diffusered diffusegreen diffuseblue",
    "rf gf bf",
    "colorr colorg colorb",
    "rgb0 rgb1 rgb2",
    "rgba0 rgba1 rgba2",
)
PACKED_COLOURS = "rgb", "rgba"  # 32 bits, of any type: alpha, red, green and then blue


@lru_cache(maxsize=256)
def _plain(name: str) -> str:
    """Without case, units or punctuation: `Normal_X (m)` becomes `normalx`."""
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", name[:80].lower())


def find_triple(names: Iterable[str], spellings: Iterable[str]) -> list[str]:
    """The three names that match one of the spellings, or none."""
    known = {_plain(name): name for name in reversed(list(names))}
    for triple in map(str.split, spellings):
        if known.keys() >= set(triple):
            return [known[name] for name in triple]
    return []


def colour_rows(block: Columns, count: int) -> NDArray[Any] | None:
    """(count, 3) on the file's own scale, if the block has colours."""
    is_splat = all(name in block for name in BASE_COLOUR)
    names = BASE_COLOUR if is_splat else find_triple(block, COLOURS)
    if names and all(_is_number_each(block[name], count) for name in names):
        rows = np.column_stack([block[name] for name in names])
        return decode_colours(rows) if is_splat else rows
    for name in PACKED_COLOURS:
        if name in block and _is_number_each(packed := block[name], count) and packed.itemsize == 4:
            little_endian = packed.astype(packed.dtype.newbyteorder("<"))
            return little_endian.view(np.uint8).reshape(-1, 4)[:, [2, 1, 0]]
    return None


def _is_number_each(column: NDArray[Any], count: int) -> bool:
    return column.shape == (count,) and column.dtype.kind in "fiu"


def cloud_from_names(blocks: Iterable[Columns]) -> Shape:
    points, normals, opacity, colours = Pile(), Pile(), Pile(), ColourPile()
    block: Columns = {}
    for block in blocks:
        start = len(points)
        for pile, spellings in ((points, POSITIONS), (normals, NORMALS)):
            if names := find_triple(block, spellings):
                pile.add(np.column_stack([block[name] for name in names]))
            elif pile is points:
                raise MeshFlowError("its points have no x, y and z")
        if (rows := colour_rows(block, len(points) - start)) is not None:
            colours.add(rows, start)
        if "opacity" in block:
            opacity.add(block["opacity"])
        check_size(len(points), 0)
    if not points:
        raise MeshFlowError("it has no points")
    return Shape(
        points.array(),
        normals.array() if normals.array().any() else None,  # Splat trainers write zeros.
        opacity=decode_opacity(opacity.array(), block) if opacity else None,
        colours=colours.array(len(points)),
    )


def cloud_from_tables(tables: Iterable[NDArray[Any]], usual_colours: int | None = None) -> Shape:
    """Without names, the position comes first, and normals and colours are told by their values."""
    points = Pile()
    candidates: dict[int, Pile] = {}  # By their first column.
    unit_rows: Counter[int] = Counter()
    for table in tables:
        if not points:
            start = int(table.shape[1] > 3 and _numbers_the_rows(table[:, 0]))
            # No layout in use has its normals further along, and each candidate costs memory.
            starts = range(start + 3, min(table.shape[1] - 2, 16))
            candidates, colours = {at: Pile() for at in starts}, UnnamedColours(starts)
        points.add(table[:, start : start + 3])
        check_size(len(points), 0)
        colours.add(table)
        for at in list(candidates):
            lengths = length(table[:, at : at + 3].astype(np.float64))
            unit = int(np.count_nonzero(np.abs(lengths - 1) < 0.02))
            unit_rows[at] += unit
            # Zeros and NaNs stand for normals that are unknown, and count neither way.
            if np.count_nonzero(lengths > 0) - unit > 0.1 * len(points):
                del candidates[at]
            else:
                candidates[at].add(table[:, at : at + 3])
    if not points:
        raise MeshFlowError("it has no points")
    normals, taken = None, range(0)
    for at, count in unit_rows.most_common():
        # Colours can have unit length too, but are never negative.
        if at in candidates and count > len(points) / 2 and (candidates[at].array() < 0).any():
            normals, taken = candidates[at].array(), range(at, at + 3)
            break
    return Shape(points.array(), normals, colours=colours.array(len(points), taken, usual_colours))


def _numbers_the_rows(column: NDArray[Any]) -> bool:
    return bool(len(column) > 1 and (column[1:] > column[:-1]).all() and (column % 1 == 0).all())


def split_fields(records: NDArray[np.void]) -> Columns:
    return {name: records[name] for name in records.dtype.names or ()}


def read_records(file: BinaryIO, layout: np.dtype[Any], count: int) -> Iterator[NDArray[Any]]:
    """Binary rows, in blocks. The caller has checked that the file is long enough."""
    for done in range(0, count, BLOCK):
        yield np.frombuffer(file.read(min(BLOCK, count - done) * layout.itemsize), layout)
