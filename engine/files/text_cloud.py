"""Reads a cloud stored as rows of numbers, under any title, header or count line."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError
from ..geometry import Floats, length
from ..limits import MAX_POINTS
from ..shape import Shape

COMMA_SEPARATES = str.maketrans(",;\"'", "    ")
COMMA_IS_DECIMAL = str.maketrans(",;\"'", ".   ")
NORMAL_NAMES = ("nx", "ny", "nz"), ("normalx", "normaly", "normalz")


class _Rows:
    """A file's rows of numbers, with spaces between them. Remembers the line for error messages."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.lines, self.header = enumerate(lines, start=1), ""
        for number, line in self.lines:
            self.number, self.line = number, line
            # In "1,5;2,5" or "1,5 2,5" something else already separates the numbers.
            other_separator = re.search(r"\d[\"']?(;|\s+[\"']?[-+\d])", line)
            self.marks = COMMA_IS_DECIMAL if other_separator else COMMA_SEPARATES
            if _is_point(self._clean(line)):
                return
            if {"x", "y", "z"} <= set(_column_names(line)):
                self.header = line
        raise MeshFlowError("it has no rows of three or more numbers")

    def _clean(self, line: str) -> str:
        return line.partition("#")[0].partition("//")[0].translate(self.marks).strip()

    def __iter__(self) -> Iterator[str]:
        for number, line in chain([(self.number, self.line)], self.lines):
            self.number, self.line = number, line
            row = self._clean(line)
            if row and not row.isdigit():  # A lone integer counts the next scan's points.
                yield row


def read_text_cloud(path: Path) -> Shape:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        rows = _Rows(file)
        first = rows.number
        try:
            table = np.loadtxt(iter(rows), ndmin=2, max_rows=MAX_POINTS + 1)
        except ValueError as error:
            raise MeshFlowError(
                f"line {rows.number} is not a row of numbers like line {first}: "
                f"{rows.line.strip()[:60]!r}"
            ) from error

    names = _column_names(rows.header)
    if len(names) == table.shape[1]:
        columns = dict(zip(names, table.T, strict=True))
        named = [triple for triple in NORMAL_NAMES if columns.keys() >= set(triple)]
        normals = np.column_stack([columns[name] for name in named[0]]) if named else None
        return Shape(np.column_stack([columns[name] for name in "xyz"]), normals)
    if table.shape[1] > 3 and (np.diff(table[:, 0]) == 1).all():
        table = table[:, 1:]  # Row numbers.
    return Shape(table[:, :3], _find_normals(table[:, 3:]))


def _is_point(row: str) -> bool:
    try:
        return len([float(field) for field in row.split()]) >= 3
    except ValueError:
        return False


def _column_names(line: str) -> list[str]:
    """Lower-case names, without units in brackets or comment marks."""
    line = re.sub(r"\(.*?\)|\[.*?\]|[\"'#/_]", "", line.lower()).strip()
    names = re.split(r"[,;\t]", line) if re.search(r"[,;\t]", line) else line.split()
    return [name.replace(" ", "") for name in names if name.strip()]


def _find_normals(extra: Floats) -> Floats | None:
    """The neighbouring columns that make unit vectors. Unlike colours, normals go negative."""
    for first in range(extra.shape[1] - 2):
        triple = extra[:, first : first + 3]
        if (triple < 0).any() and (np.abs(length(triple) - 1) < 0.02).mean() > 0.9:
            return triple
    return None
