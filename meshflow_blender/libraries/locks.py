"""File locks, which the system releases when their process dies."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


def try_lock(file: IO[bytes]) -> bool:
    """Takes the file for this process alone, until it is closed. False if another has it."""
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def hold(path: Path) -> IO[bytes]:
    """Marks a file as in use until the result is closed. Any number of processes may."""
    file = path.open("rb")
    if sys.platform != "win32":
        with suppress(OSError):  # Some network drives have no locks.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    return file


def delete_unless_held(path: Path) -> bool:
    """True if the file is gone."""
    try:
        if sys.platform != "win32":  # Windows itself refuses to delete an open file.
            with path.open("r+b") as file:
                if not try_lock(file):
                    return False
        path.unlink()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True
