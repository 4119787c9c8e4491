"""Reads a cloud stored as rows of numbers, under any title, header or count line."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Floats
from ..limits import check_size
from ..shape import Shape
from .columns import COLOURS, NORMALS, POSITIONS, cloud_from_names, cloud_from_tables, find_triple
from .text import Block, Text, check_row_count

NUMBER = r'"?[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+|nan|inf)(?:e[-+]?\d+)?"?'
THREE_NUMBERS = re.compile(rf"\s*(?:{NUMBER}[\s,;]+){{2}}{NUMBER}(?![^\s,;])", re.IGNORECASE)
MAX_HEADER_LINES = 10_000
PTS_COLOURS = 4  # Their first column, after the position and the intensity


@dataclass
class Header:
    names: list[str] = field(default_factory=list)
    count: int = 0
    first_row: str = ""


@dataclass
class Layout:
    separator: str | None  # None stands for white space.
    width: int
    columns: list[int] | None  # None stands for all of them.
    is_named: bool = False

    def parse(self, lines: list[str]) -> Floats:
        if not any(map(_row, lines)):
            return np.empty((0, self.width))
        with suppress(ValueError):
            return self._load(lines)  # Most files need no tidying, which would double the time.
        rows = list(map(_row, lines))
        if self.separator != ",":
            rows = [row.replace(",", ".") for row in rows]
        try:
            return self._load(list(filter(None, rows)))
        except ValueError:
            if not (self.is_named and self.separator):
                raise
        # Data frames save NaN as an empty cell, so the empty cells at a row's end count too.
        mark = self.separator
        rows = [
            row + mark * (line.count(mark) - row.count(mark))
            for line, row in zip(lines, rows, strict=True)
            if row
        ]
        return self._load(rows, converters=_number_or_nan)

    def _load(self, rows: list[str], **options: Any) -> Floats:
        table = np.loadtxt(  # type: ignore[call-overload, unused-ignore]  # numpy 1 stubs
            rows,
            delimiter=self.separator,
            quotechar='"',
            usecols=self.columns,
            ndmin=2,
            encoding="utf-8",
            **options,
        )
        if self.columns is None and table.shape[1] != self.width:
            raise ValueError("the number of columns changes")
        return table


def read_text_cloud(path: Path) -> Shape:
    try:
        return _read(path, COLOURS)
    except _ColouredRowError:  # The fault may be in a colour, which must not cost the points.
        return _read(path, ())


def has_rows(path: Path) -> bool:
    """Tells a cloud from other text, such as a licence."""
    with suppress(MeshFlowError), Text(path.open("rb")) as text:
        return bool(_read_header(text))
    return False


class _ColouredRowError(MeshFlowError):
    pass


def _read(path: Path, colours: tuple[str, ...]) -> Shape:
    is_pts = path.suffix.lower() == ".pts"
    with Text(path.open("rb")) as text:
        header = _read_header(text)
        # Elsewhere, a lone number above the points may be anything, such as a year.
        promised = header.count if is_pts else 0
        check_size(promised, 0)
        check_row_count(path, rb"[ \t]*[-+\d.]+[ \t,;]+[-+\d.]", "points")
        shape = _read_points(text, header, colours, is_pts)
    if len(shape.points) < promised:
        raise MeshFlowError(
            f"it ends after {len(shape.points):,} points, and its count line says {promised:,}"
        )
    return shape


def _read_points(text: Text, header: Header, colours: tuple[str, ...], is_pts: bool) -> Shape:
    separator = _separator(header)
    cells = _cells(header.first_row, separator)
    if separator == "," and 0 < len(header.names) < len(cells) and "." not in header.first_row:
        raise MeshFlowError(
            f"line {text.lines_read} has more cells than its header. If it has decimal commas, "
            "save it with semicolons between the numbers"
        )
    if names := _useful_names(header.names, len(cells)):
        coloured = find_triple(header.names[: len(cells)], colours)
        names += coloured
        named = [header.names.index(name) for name in names]
        tables = _tables(text, header, Layout(separator, len(cells), named, is_named=True))
        try:
            return cloud_from_names(dict(zip(names, table.T, strict=True)) for table in tables)
        except MeshFlowError as error:
            if coloured:
                raise _ColouredRowError from error
            raise
    numeric = len(list(takewhile(re.compile(rf"\s*{NUMBER}\s*", re.IGNORECASE).fullmatch, cells)))
    columns = None if numeric == len(cells) else list(range(max(numeric, 3)))
    tables = _tables(text, header, Layout(separator, len(cells), columns))
    return cloud_from_tables(tables, PTS_COLOURS if is_pts else None)


def _tables(text: Text, header: Header, layout: Layout) -> Iterator[Floats]:
    number = text.lines_read
    first = Block([header.first_row], np.array([number]))
    first.parse(layout.parse, "is not a row of numbers")
    block = text.take()
    block = Block(first.lines + block.lines, np.append(number, block.numbers))
    while block.lines:
        table = block.parse(layout.parse, f"is not a row of numbers like line {number}")
        if len(table):
            yield table
        block = text.take()


def _row(line: str) -> str:
    """The line's cells, or nothing if it cannot hold a point."""
    row = line.partition("#")[0].partition("//")[0].replace("\N{MINUS SIGN}", "-")
    row = row.rstrip(" \t\n,;\x1a")
    return "" if row.lstrip().isdigit() else row  # A lone integer counts a scan's points.


def _number_or_nan(cell: str) -> float:
    return np.nan if cell.strip().lower() in ("", "na", "n/a", "null") else float(cell)


def _read_header(text: Text) -> Header:
    header = Header()
    for line in islice(text.header_lines(), MAX_HEADER_LINES):
        row = _row(line)
        # Under names, a row may start with a label.
        if THREE_NUMBERS.match(row) or (header.names and len(re.findall(NUMBER, row)) >= 3):
            header.first_row = row
            return header
        if re.fullmatch(r"\d{1,18}", line.strip()):
            header.count = int(line)
        bare = re.sub(r"\([^()]*\)|\[[^][]*\]|[#/]", "", line.lower()).rstrip()  # Without units.
        names = _cells(bare, next((mark for mark in ";,\t" if mark in bare), None))
        if find_triple(names, POSITIONS):
            header.names = names
    raise MeshFlowError("it has no rows of three or more numbers")


def _separator(header: Header) -> str | None:
    """In "1,5 2,5 3,5" the commas are decimal marks."""
    row = header.first_row
    if ";" in row:
        return ";"
    if header.names and row.count("\t") == len(header.names) - 1 and ",\t" not in row:
        return "\t"  # Unlike white space, this keeps empty cells and labels of several words.
    is_spaced = len(re.findall(r'[^\s,]\s+["+\d-]', row)) >= 2
    return "," if "," in row and not is_spaced else None


def _cells(row: str, separator: str | None) -> list[str]:
    return next(csv.reader([row], delimiter=separator)) if separator else row.split()


def _useful_names(names: list[str], width: int) -> list[str]:
    """Those of the position and any normal, if the header fits rows of this width."""
    position = find_triple(names[:width], POSITIONS)
    if width > len(names) or not position:
        return []
    return position + find_triple(names[:width], NORMALS)
