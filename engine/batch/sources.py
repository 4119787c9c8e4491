"""The files that an input's result depends on."""

import os
from pathlib import Path

from ..files.beside import find
from ..files.read import read_shape
from ..files.side_files import side_names
from ..picture import Picture
from ..shape import Shape
from .stamps import Stamp, stamp

Stamps = dict[str, Stamp]


def sources_of(path: Path) -> dict[str, Path]:
    """Its side files by the names that it gives them, and itself by the empty name."""
    found = {name: find(start, name) for start, name in side_names(path)}
    return {name: side for name, side in found.items() if side} | {"": path}


def read_stamped(path: Path) -> tuple[Shape | Picture, Stamps]:
    # Stamped first, so that a file which is still being copied counts as changed next time.
    stamps = {
        name: stamp(file)
        for name, file in sources_of(path).items()
        if os.access(file, os.R_OK) and file.is_file()
    }
    return read_shape(path), stamps
