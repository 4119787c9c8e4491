"""Runs Blender's Python in another process, which can be stopped at any moment."""

import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)  # Or Windows flashes a console.
POLL = 0.1  # Seconds


def run_python(
    arguments: Sequence[str | Path],
    log: Path,
    tick: Callable[[], None],
    environment: Mapping[str, str] | None = None,
) -> str | None:
    """The output if it failed. `tick` is called throughout, and stops it by raising."""
    with log.open("ab") as output:
        start = output.tell()
        child = subprocess.Popen(
            [sys.executable, "-I", "-X", "utf8", *arguments],  # -I: no PYTHONPATH or user site
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment,
            creationflags=NO_WINDOW,
        )
    try:
        while child.returncode is None:
            tick()
            try:
                child.wait(POLL)
            except subprocess.TimeoutExpired:
                continue
    finally:
        child.kill()
        child.wait()
    return log.read_bytes()[start:].decode(errors="replace") if child.returncode else None
