"""Reads a cloud stored as rows of numbers, under any title, header or count line."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Floats, length
from ..limits import MAX_POINTS
from ..shape import Shape

NORMAL_NAMES = ("nx", "ny", "nz"), ("normalx", "normaly", "normalz")
NUMBER = r'"?[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+|nan|inf)(?:e[-+]?\d+)?"?'
THREE_NUMBERS = re.compile(rf"\s*(?:{NUMBER}[\s,;]+){{2}}{NUMBER}", re.IGNORECASE)


class _Lines:
    """A file's lines. Remembers the latest, so that an error can quote it."""

    def __init__(self, file: Iterable[str]) -> None:
        self.file, self.number, self.line = file, 0, ""

    def __iter__(self) -> Iterator[str]:
        for line in self.file:
            self.number, self.line = self.number + 1, line
            yield line


def read_text_cloud(path: Path) -> Shape:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = _Lines(file)
        names, first = _skip_to_points(lines)
        separator, first_number = _separator(first), lines.number
        rows: Iterable[str] = chain([first], filter(None, map(_row, lines)))
        if separator != ",":
            rows = (row.replace(",", ".") for row in rows)
        named = _named_columns(names, len(_cells(first, separator)))
        try:
            table = np.loadtxt(  # type: ignore[call-overload, unused-ignore]  # numpy 1 stubs
                rows,
                delimiter=separator,
                quotechar='"',
                usecols=named,
                ndmin=2,
                max_rows=MAX_POINTS + 1,
            )
        except ValueError as error:
            like = "" if lines.number == first_number else f" like line {first_number}"
            raise MeshFlowError(
                f"line {lines.number} is not a row of numbers{like}: {lines.line.strip()[:60]!r}"
            ) from error

    if named:
        return Shape(table[:, :3], table[:, 3:] if len(named) > 3 else None)
    if table.shape[1] > 3 and (np.diff(table[:, 0]) == 1).all():
        table = table[:, 1:]  # Row numbers.
    return Shape(table[:, :3], _find_normals(table[:, 3:]))


def _row(line: str) -> str:
    """The line's cells, or nothing if it cannot hold a point."""
    row = line.partition("#")[0].partition("//")[0].replace("\N{MINUS SIGN}", "-")
    row = row.rstrip(" \t\n,;")
    return "" if row.lstrip().isdigit() else row  # A lone integer counts a scan's points.


def _skip_to_points(lines: Iterable[str]) -> tuple[list[str], str]:
    """The header's column names, if there is one, and the first row of points."""
    names: list[str] = []
    for line in lines:
        row = _row(line)
        # Under a header, a row may start with a label.
        if THREE_NUMBERS.match(row) or (names and len(re.findall(NUMBER, row)) >= 3):
            return names, row
        plain = re.sub(r"\(.*?\)|\[.*?\]|[#/_]", "", line.lower()).rstrip()  # Without units.
        separator = next((mark for mark in ";,\t" if mark in plain), None)
        found = [cell.replace(" ", "") for cell in _cells(plain, separator)]
        if {"x", "y", "z"} <= set(found):
            names = found
    raise MeshFlowError("it has no rows of three or more numbers")


def _separator(row: str) -> str | None:
    """None stands for white space. In "1,5 2,5 3,5" the commas are decimal marks."""
    if ";" in row:
        return ";"
    is_spaced = len(re.findall(r'[^\s,]\s+["+\d-]', row)) >= 2
    return "," if "," in row and not is_spaced else None


def _cells(row: str, separator: str | None) -> list[str]:
    return next(csv.reader([row], delimiter=separator)) if separator else row.split()


def _named_columns(names: list[str], width: int) -> list[int] | None:
    """Where x, y, z and any normals are, if the header fits rows of this width."""
    if width > len(names) or not {"x", "y", "z"} <= set(names[:width]):
        return None
    normals = next((triple for triple in NORMAL_NAMES if set(triple) <= set(names[:width])), ())
    return [names.index(name) for name in ("x", "y", "z", *normals)]


def _find_normals(extra: Floats) -> Floats | None:
    """The neighbouring columns that make unit vectors. Unlike colours, normals go negative."""
    for first in range(extra.shape[1] - 2):
        triple = extra[:, first : first + 3]
        if (triple < 0).any() and (np.abs(length(triple) - 1) < 0.02).mean() > 0.9:
            return triple
    return None
