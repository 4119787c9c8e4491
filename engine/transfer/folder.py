"""Brings a model's files into a folder, which has them all only once they are all verified."""

import errno
import hashlib
import os
import shutil
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import MeshFlowError, first_line
from ..hub import Entry, format_size
from ..progress import Progress
from .remote import Interrupted, RemoteFile, find_files

PAUSES = (0.5, 2, 5, 10)  # Seconds before each new try, while tries bring nothing
Reports = Generator[tuple[float, str], None, None]


def fill_folder(folder: Path, entry: Entry, may_replace: bool, progress: Progress) -> None:
    # Reports are yielded, so that an exception from `progress` is never taken for one of ours.
    with closing(_steps(folder, entry, may_replace)) as reports:
        for done, stage in reports:
            progress(done, stage)


def _steps(folder: Path, entry: Entry, may_replace: bool) -> Reports:
    try:
        yield 0, "Contacting Hugging Face"
        files = find_files(entry)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".download.lock", timeout=0):
            yield 0, "Checking"
            yield from _fetch_all(_missing(files, folder, may_replace), folder)
        yield 1, "Done"
    except (MeshFlowError, OSError) as error:
        raise MeshFlowError(f"Cannot download {entry.title}: {_reason(error, folder)}") from error


def _reason(error: Exception, folder: Path) -> str:
    if isinstance(error, Interrupted):
        return f"{error}. Try again to carry on from where it stopped."
    if isinstance(error, MeshFlowError):
        return str(error) if str(error).endswith("?") else f"{error}."
    if isinstance(error, Timeout):
        return f"another download into {str(folder)!r} is running."
    if getattr(error, "errno", None) == errno.ENOSPC:
        return f"the disk of {str(folder)!r} is full. Make room, and try again to carry on."
    return f"{str(folder)!r} cannot be written ({first_line(error)})."


def _missing(files: list[RemoteFile], folder: Path, may_replace: bool) -> list[RemoteFile]:
    missing = []
    for file in files:
        path = folder / file.name
        if path.exists() and file.matches(path):
            continue
        if path.exists() and not may_replace:
            raise MeshFlowError(
                f"{str(folder)!r} holds a different {file.name}. Delete it, or use another folder"
            )
        missing.append(file)
    return missing


def _fetch_all(files: list[RemoteFile], folder: Path) -> Reports:
    # Named for their contents, so that one version is never continued with another's bytes.
    partials = {
        file: folder / f".{hashlib.sha256(file.etag.encode()).hexdigest()[:16]}.download"
        for file in files
    }
    for stale in set(folder.glob(f".{'[0-9a-f]' * 16}.download")) - set(partials.values()):
        stale.unlink()
    total, finished = sum(file.size for file in files), 0
    _check_room(folder, total - sum(p.stat().st_size for p in partials.values() if p.exists()))
    for file, partial in partials.items():
        for size in _fetch(file, partial):
            yield (finished + size) / total, f"Downloading {format_size(total)}"
        finished += file.size
        if finished == total:
            yield 1, "Verifying"
        if not file.matches(partial):
            partial.unlink()
            raise MeshFlowError(f"{file.name} arrived damaged, and was deleted. Try again")
    for file in files:  # Old files go first, so that a kill cannot leave a mixture.
        (folder / file.name).unlink(missing_ok=True)
    for file, partial in reversed(partials.items()):
        partial.replace(folder / file.name)


def _check_room(folder: Path, needed: int) -> None:
    if needed > (free := shutil.disk_usage(folder).free):
        raise MeshFlowError(
            f"it needs {format_size(needed)}, and the disk of {str(folder)!r} has "
            f"{format_size(free)} free"
        )


def _fetch(file: RemoteFile, partial: Path) -> Iterator[int]:
    """Appends what `partial` lacks, and yields its size as it grows."""
    with partial.open("ab") as output:
        pauses = iter(PAUSES)
        while (start := output.tell()) < file.size:
            yield start
            try:
                for chunk in file.chunks(start):
                    output.write(chunk)
                    yield output.tell()
            except Interrupted:
                if output.tell() > start:
                    pauses = iter(PAUSES)
                if (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)
        output.flush()
        os.fsync(output.fileno())  # Or a power cut could leave a whole name on a torn file.
