"""Finds the files that a model names. Only those under its own folder are ever opened."""

import os
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath

from ..paint import Colours
from .picture import read_texture

Texture = Callable[[], Colours | None]


def under(folder: Path, name: str) -> Path | None:
    """Where `name` leads, unless that is out of the folder."""
    name = name.replace("\\", "/")
    # Checked as text first: on Windows, even resolving a network path would connect to it.
    if ":" in name or name.startswith("/") or "\0" in name:
        return None
    path = Path(os.path.realpath(folder / name))
    return path if path.is_relative_to(os.path.realpath(folder)) else None


def places(folder: Path, name: str) -> list[Path]:
    """Exporters often leave their own machine's paths in, so the bare name is tried too."""
    bare = PurePosixPath(name.replace("\\", "/")).name
    return [path for option in (name, bare, f"textures/{bare}") if (path := under(folder, option))]


def find(folder: Path, name: str) -> Path | None:
    return next(filter(os.path.isfile, places(folder, name)), None)


def texture_file(folder: Path, name: str) -> Texture | None:
    path = find(folder, name)
    return None if path is None else partial(read_texture, path)


def embedded_texture(data: bytes) -> Texture:
    return lambda: read_texture(BytesIO(data))
