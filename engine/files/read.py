"""Reads a shape or a picture from a file, by its suffix."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError, first_line
from ..limits import MAX_FILE_BYTES
from ..picture import Picture
from ..shape import Shape
from .gltf import read_gltf
from .las import read_las
from .npy import read_npy
from .obj import read_obj
from .off import read_off
from .pcd import read_pcd
from .picture import PICTURE_SUFFIXES, read_picture
from .ply import read_ply
from .stl import read_stl
from .text_cloud import read_text_cloud


def read_shape(path: str | os.PathLike[str]) -> Shape | Picture:
    """Anything that a mesh can be generated from."""
    return read_picture(path) if is_picture(Path(path)) else _read(Path(path), PICTURE_SUFFIXES)


def read_geometry(path: str | os.PathLike[str]) -> Shape:
    """A point cloud or a mesh, with its coordinates exactly as the file has them."""
    if is_picture(Path(path)):
        raise _refusal(Path(path), "it is a picture, and a mesh or a point cloud is needed here")
    return _read(Path(path), ())


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


def _read(path: Path, other_suffixes: tuple[str, ...]) -> Shape:
    try:
        size = path.stat().st_size
        if path.is_dir():
            raise MeshFlowError("it is a folder")
        if path.suffix.lower() not in READERS:
            suffixes = ", ".join([*READERS, *other_suffixes])
            raise MeshFlowError(f"the file types that can be read are {suffixes}")
        if size == 0:
            raise MeshFlowError("the file is empty")
        if size > MAX_FILE_BYTES:
            raise MeshFlowError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
        with np.errstate(all="ignore"):  # Points that are not finite are left out later.
            return READERS[path.suffix.lower()](path)
    except (OSError, MeshFlowError) as error:
        raise _refusal(path, first_line(error)) from error
    except Exception as error:  # Parsers meet a damaged file with errors of every type.
        reason = f"it is not a valid {path.suffix} file ({first_line(error)})"
        raise _refusal(path, reason) from error


def _refusal(path: Path, reason: str) -> MeshFlowError:
    return MeshFlowError(f"Cannot read {str(path)!r}: {reason.rstrip('.')}.")


READERS: dict[str, Callable[[Path], Shape]] = {
    ".ply": read_ply,
    ".pcd": read_pcd,
    ".obj": read_obj,
    ".stl": read_stl,
    ".off": read_off,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".las": read_las,
    ".laz": read_las,
    ".npy": read_npy,
    **dict.fromkeys((".xyz", ".pts", ".csv", ".txt"), read_text_cloud),
}
