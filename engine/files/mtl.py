"""Reads the diffuse colours and textures in an OBJ file's material libraries."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from ..paint import Material, to_srgb
from .beside import find, texture_file

MAX_BYTES = 1 << 24
MAX_LIBRARIES = 1_000
LIBRARY = re.compile(rb"mtllib[ \t]+([^\r\n]{1,4096})")
MAP = re.compile(r"map_\w+|bump|disp|decal|norm|refl")
OPTIONS = re.compile(r"(?:-(?:imfchan|type)\s+\w+\s+|-[a-z]+\s+(?:(?:on|off|[-+\d.e]+)\s+)+)*")


def library_names(path: Path) -> list[str]:
    """A line holds one name with spaces in it, or several names."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        lines = [_decode(m[1]).strip() for m in islice(LIBRARY.finditer(data), MAX_LIBRARIES)]
    names = [name for line in lines for name in (line, *re.split(r"(?i)(?<=\.mtl)\s+", line))]
    return list(dict.fromkeys(name.strip('"') for name in names))


def libraries(path: Path) -> list[Path]:
    with suppress(OSError, ValueError):
        return [found for name in library_names(path) if (found := find(path.parent, name))]
    return []


def read_materials(path: Path) -> dict[str, Material]:
    """Those of the OBJ file at `path`. A texture replaces the diffuse colour, as in Blender."""
    materials: dict[str, Material] = {}
    for library in libraries(path):
        name, is_linear = "", False
        for keyword, rest in _statements(library):
            known = materials.get(name, Material())
            if keyword == "#" and rest.startswith("Blender"):
                is_linear = True  # Blender writes linear light, and other programs what is shown.
            elif keyword == "newmtl":
                name = rest
            elif keyword == "kd" and known.texture is None:
                with suppress(ValueError):
                    colour = np.broadcast_to(np.array(rest.split()[:3], float), 3)
                    colour = to_srgb(colour) if is_linear else np.nan_to_num(colour).clip(0, 1)
                    materials[name] = replace(known, colour=colour)
            elif keyword == "map_kd":
                within = os.path.relpath(library.parent, os.path.realpath(path.parent))
                file = _file_name(rest)
                texture = texture_file(library.parent, file)
                if texture := texture or texture_file(path.parent, f"{within}/{file}"):
                    materials[name] = Material(None, texture, "-clamp on" not in rest)
    return materials


def map_names(library: Path) -> list[str]:
    """Every picture that a library names, whatever it is for."""
    return [_file_name(rest) for keyword, rest in _statements(library) if MAP.fullmatch(keyword)]


def _statements(library: Path) -> Iterator[tuple[str, str]]:
    data = b""
    with suppress(OSError), library.open("rb") as file:
        data = file.read(MAX_BYTES)
    for line in _decode(data).splitlines():
        if len(words := line.split(maxsplit=1)) == 2:
            yield words[0].lower(), words[1].strip()


def _file_name(arguments: str) -> str:
    return OPTIONS.sub("", arguments[:4096], count=1).strip('"')


def _decode(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")  # As the OBJ file is, so that names match
