"""Gathers an array block by block."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 1 << 14  # Rows handled at a time. Enough to hide Python's overhead.


class Pile:
    """Grows in place, whereas joining a list of blocks would need the memory twice."""

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._like: NDArray[Any] = np.empty(0, np.int64)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, rows: NDArray[Any]) -> None:
        if not self._count:
            self._like = np.empty((0, *rows.shape[1:]), rows.dtype.newbyteorder("="))
        self._bytes += rows.astype(self._like.dtype, copy=False).tobytes()
        self._count += len(rows)

    def array(self) -> NDArray[Any]:
        """All the rows. No more can be added after this."""
        return np.frombuffer(self._bytes, self._like.dtype).reshape(-1, *self._like.shape[1:])
