"""Gathers a file's colours as sRGB bytes, on whatever scale it has them."""

from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..geometry import length
from ..paint import Colours, to_bytes
from .pile import Pile

OVERSHOOT = 1.5  # Interpolation pushes some fractions past 1.
LARGEST_LABEL = 15  # Return numbers and classes are small whole numbers.


class ColourPile:
    """The largest value tells the scale: types do not, as many surveys keep bytes in 16 bits."""

    def __init__(self) -> None:
        self._pile = Pile()
        self._scale = 0

    def add(self, rows: NDArray[Any], start: int = 0) -> None:
        """(n, 3) numbers. NaNs are white, as are the rows missing before `start`."""
        scale = 255
        if rows.dtype != np.uint8:
            top = np.fmax.reduce(rows, axis=None, initial=0)
            scale = 65535 if top > 255 * OVERSHOOT else 255
            scale = 1 if rows.dtype.kind == "f" and top <= OVERSHOOT else scale
        if scale > self._scale:
            if self._pile:
                earlier = self._pile.array()
                earlier[:] = to_bytes(np.arange(256) / 255 * self._scale / scale)[earlier]
                del earlier  # The pile cannot grow while it is viewed.
            self._scale = scale
        if rows.dtype != np.uint8 or self._scale != 255:
            scaled = rows.astype(np.float32) * np.float32(255 / self._scale) + np.float32(0.5)
            rows = np.fmin(scaled, 255).clip(0).astype(np.uint8)
        self._pad(start)
        self._pile.add(rows)

    def array(self, count: int) -> Colours | None:
        """Writers fill the columns with zeros when they have no colours."""
        if len(self._pile) > count or not self._pile.array().any():
            return None
        self._pad(count)
        return self._pile.array()

    def _pad(self, count: int) -> None:
        if count > len(self._pile):
            self._pile.add(np.full((count - len(self._pile), 3), 255, np.uint8))


class _Triple:
    """Three neighbouring columns that may be colours."""

    def __init__(self) -> None:
        self.colours = ColourPile()
        self.tops = np.zeros(3)
        self.is_whole = self.is_unit = True

    def add(self, rows: NDArray[Any]) -> bool:
        """Whether they still may be: all bytes, or all fractions."""
        if not rows.min() >= 0:
            return False
        self.tops = np.maximum(self.tops, [column.max() for column in rows.T])
        self.is_whole = self.is_whole and bool((rows == np.rint(rows)).all())
        if self.tops.max() > (255 if self.is_whole else 1):
            return False
        if self.is_unit:
            lengths = length(rows)
            self.is_unit = bool(((np.abs(lengths - 1) < 0.02) | (lengths == 0)).all())
        self.colours.add(rows)
        return True

    def is_likely(self) -> bool:
        has_labels = self.is_whole and ((self.tops > 0) & (self.tops <= LARGEST_LABEL)).any()
        return not (self.is_unit or has_labels)


class UnnamedColours:
    """Tells colours by their values, and gives none when it is in doubt."""

    def __init__(self, starts: range) -> None:
        self._triples = {at: _Triple() for at in starts}

    def add(self, table: NDArray[Any]) -> None:
        self._triples = {
            at: triple
            for at, triple in self._triples.items()
            if triple.add(np.ascontiguousarray(table[:, at : at + 3]))
        }

    def array(self, count: int, taken: Container[int], usual: int | None) -> Colours | None:
        """`taken` columns are something else. `usual` is where the format puts its colours."""
        found = {
            at: colours
            for at, triple in self._triples.items()
            if triple.is_likely() and at not in taken and at + 2 not in taken
            if (colours := triple.colours.array(count)) is not None
        }
        if usual is not None and usual in found:
            return found[usual]
        if (last := max(found, default=0)) - 1 in found and (found[last][:, 2] == 255).all():
            del found[last]  # Its third column is a solid alpha.
        return found.popitem()[1] if len(found) == 1 else None
