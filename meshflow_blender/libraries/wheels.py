"""Reads and unpacks wheels. pip's own install has no progress, and would add a second NumPy."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from email import message_from_bytes
from pathlib import Path, PureWindowsPath

from ...engine.errors import MeshFlowError
from .requirements import package_name
from .store import CHUNK, Contents, any_length

UNUSED = ("torch/include/", "torch/test/")  # Thousands of files that only a C++ compiler needs


def name_and_version(wheel: Path) -> tuple[str, str]:
    name, version, *_ = wheel.name.split("-")
    return package_name(name), version


def dependencies(wheel: Path) -> list[str]:
    with _opened(wheel) as archive:
        paths = (path for path in archive.namelist() if path.endswith(".dist-info/METADATA"))
        metadata = message_from_bytes(archive.read(min(paths, key=len)))
    return [line for line in metadata.get_all("Requires-Dist", []) if "extra ==" not in line]


def unpacked_size(wheel: Path) -> int:
    with _opened(wheel) as archive:
        return sum(member.file_size for _, member in _members(archive))


def unpack(wheel: Path, site: Path, on_write: Callable[[int], None]) -> Contents:
    contents = {}
    with _opened(wheel) as archive:
        for name, member in _members(archive):
            path = any_length(site) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, path.open("wb") as target:
                while chunk := source.read(CHUNK):  # Checks the CRC at the end.
                    on_write(target.write(chunk))
            if member.external_attr >> 16 & 0o111:
                path.chmod(0o755)
            if not name.endswith(".pyc"):  # Python rewrites those.
                contents[name] = member.file_size, member.CRC
    return contents


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[str, zipfile.ZipInfo]]:
    """Each file that belongs on the import path, with its name there."""
    for member in archive.infolist():
        name = member.filename
        top, _, rest = name.partition("/")
        if top.endswith(".data"):
            kind, _, name = rest.partition("/")
            if kind not in ("purelib", "platlib"):
                continue
        path = PureWindowsPath(name)  # Knows both kinds of slash, and drives.
        if path.anchor or ".." in path.parts:
            raise zipfile.BadZipFile(name)
        if not member.is_dir() and not name.startswith(UNUSED):
            yield name, member


@contextmanager
def _opened(wheel: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        wheel.unlink()  # Our own copy, which the next try must not find.
        raise MeshFlowError(f"{wheel.name} is damaged. Try again, with a new copy.") from error
