"""Hands a text file's lines to numpy in blocks, and names the line at fault."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from io import TextIOWrapper
from itertools import compress, islice
from pathlib import Path
from typing import BinaryIO, TypeVar

import numpy as np

from .. import limits
from ..errors import MeshFlowError
from ..geometry import Floats, Indices, Mask
from .pile import BLOCK

Parsed = TypeVar("Parsed")
LONGEST_HEADER_LINE = 1 << 16


@dataclass
class Block:
    lines: list[str]
    numbers: Indices  # Each line's place in the file, from 1.

    def where(self, keep: Mask | Sequence[bool]) -> "Block":
        mask = np.asarray(keep, bool)
        return Block(list(compress(self.lines, mask.tolist())), self.numbers[mask])

    def parse(self, parser: Callable[[list[str]], Parsed], fault: str = "is not valid") -> Parsed:
        def fails_by(last: int) -> bool:
            try:
                parser(self.lines[: last + 1])
            except (ValueError, IndexError):
                return True
            return False

        try:
            return parser(self.lines)
        except (ValueError, IndexError) as error:
            bad = bisect_left(range(len(self.lines) - 1), True, key=fails_by)
            quote = self.lines[bad].strip()[:60]
            raise MeshFlowError(f"line {self.numbers[bad]} {fault}: {quote!r}") from error


class Text:
    """The rest of a file, as lines."""

    def __init__(self, file: BinaryIO, lines_read: int = 0) -> None:
        self._file = TextIOWrapper(file, "utf-8-sig", "replace")
        self.lines_read = lines_read

    def __enter__(self) -> "Text":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def header_lines(self) -> Iterator[str]:
        """One at a time, so that a file of something else is refused without reading it all."""
        while line := self._file.readline(LONGEST_HEADER_LINE):
            self.lines_read += 1
            check_is_text(line)
            if len(line) == LONGEST_HEADER_LINE:
                raise MeshFlowError(f"line {self.lines_read} is too long to be a row of numbers")
            yield line

    def take(self, count: int = BLOCK) -> Block:
        lines = list(islice(self._file, count))
        self.lines_read += len(lines)
        return Block(lines, np.arange(self.lines_read - len(lines), self.lines_read) + 1)

    def rows(self, count: int, noun: str) -> Iterator[Block]:
        """The next `count` lines that are neither blank nor comments."""
        while count:
            block = self.take(min(count, BLOCK))
            if not block.lines:
                raise cut_short(noun)
            block = block.where([line.lstrip()[:1] not in ("", "#") for line in block.lines])
            count -= len(block.lines)
            if block.lines:
                yield block


def cut_short(noun: str) -> MeshFlowError:
    return MeshFlowError(f"it ends before its last {noun}")


def check_is_text(line: str) -> None:
    if "\0" in line:
        raise MeshFlowError("it is not UTF-8 or ASCII text")


def parse_columns(columns: Sequence[int], lines: list[str]) -> Floats:
    return np.loadtxt(lines, usecols=columns, ndmin=2)


def parse_ragged(lines: list[str]) -> tuple[Floats, Indices]:
    """All the lines' numbers end to end, and how many each line has."""
    counts = np.array([len(line.split()) for line in lines], np.int64)
    if not counts.any():
        return np.empty(0), counts
    return np.loadtxt([" ".join(lines).replace("\n", " ")], comments=None, ndmin=1), counts


def check_row_count(path: Path, start: bytes, noun: str) -> None:
    """Counts the lines that `start` so. That refuses a huge file far sooner than parsing it."""
    limit = limits.MAX_POINTS if noun == "points" else limits.MAX_FACES

    def exceeds(count_in: Callable[[bytes], int]) -> bool:
        total = 0
        with path.open("rb") as file:
            for data in iter(partial(file.read, 1 << 22), b""):
                total += count_in(data)
                if total > limit:
                    return True
        return False

    pattern = re.compile(b"\n" + start + b"()")  # The empty group spares copying each match.
    if (
        path.stat().st_size > limit
        and exceeds(lambda data: data.count(b"\n"))
        and exceeds(lambda data: len(pattern.findall(data)))
    ):
        raise MeshFlowError(f"it has more than the limit of {limit:,} {noun}")
