"""Reads a cloud from a NumPy array file."""

from pathlib import Path

import numpy as np

from ..errors import MeshFlowError
from ..limits import check_size
from ..shape import Shape
from .columns import cloud_from_names, cloud_from_tables, split_fields
from .pile import BLOCK
from .text import cut_short


def read_npy(path: Path) -> Shape:
    try:
        # Mapping the file cannot unpickle, and reads nothing until the shape has been checked.
        array = np.asarray(np.lib.format.open_memmap(path, "r"))  # type: ignore[no-untyped-call, unused-ignore]
    except ValueError as error:
        if "magic string" in str(error):
            raise MeshFlowError("it does not start like an NPY file") from error
        if "Python objects" in str(error):
            raise MeshFlowError("it holds pickled objects, which are unsafe to load") from error
        if "greater than file size" in str(error):
            raise cut_short("point") from error
        raise
    if array.dtype.names:
        check_size(array.size, 0)
        rows = array.reshape(-1)
        return cloud_from_names(
            split_fields(rows[at : at + BLOCK]) for at in range(0, len(rows), BLOCK)
        )

    table = array[0] if array.ndim == 3 and len(array) == 1 else array  # A batch of one.
    if table.ndim == 2 and 3 <= len(table) <= 16 < table.shape[1]:
        table = table.T  # One point in each column.
    if table.ndim not in (2, 3) or not 3 <= table.shape[-1] <= 256 or table.dtype.kind not in "fiu":
        raise MeshFlowError(
            f"it must hold numbers of shape (n, 3) or wider, not {array.dtype} of shape "
            f"{array.shape}"
        )
    check_size(table.size // table.shape[-1], 0)
    table = table.reshape(-1, table.shape[-1])
    kind = np.float32 if np.can_cast(table.dtype, np.float32) else np.float64
    return cloud_from_tables(
        table[at : at + BLOCK].astype(kind) for at in range(0, len(table), BLOCK)
    )
