"""Tells whether a file has changed."""

import hashlib
from pathlib import Path
from typing import NamedTuple

LARGEST_HASHED_MODEL = 1 << 28  # Larger weights would take seconds to read on every run.


class Stamp(NamedTuple):
    size: int
    modified: int  # In nanoseconds
    digest: str

    def matches(self, path: Path) -> bool:
        """The content is read only if the time differs, as it does after a copy."""
        try:
            status = path.stat()
            return status.st_size == self.size and (
                status.st_mtime_ns == self.modified or _digest(path) == self.digest
            )
        except OSError:
            return False


def stamp(path: Path) -> Stamp:
    status = path.stat()
    return Stamp(status.st_size, status.st_mtime_ns, _digest(path))


def model_identity(folder: Path) -> list[str]:
    """Changes with the model's files, but not with their place."""
    files = sorted([*folder.glob("config.*"), *folder.glob("model.*")])
    return [
        _digest(path) if size < LARGEST_HASHED_MODEL else f"{size} {path.stat().st_mtime_ns}"
        for path in files
        if path.is_file() and (size := path.stat().st_size)
    ]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
