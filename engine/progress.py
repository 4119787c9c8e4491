"""Progress reports."""

from collections.abc import Callable

# Called with the share of the work done, from 0 to 1, and what is being done now.
# An exception raised from it cancels the generation.
Progress = Callable[[float, str], None]


def ignore_progress(done: float, stage: str) -> None:
    """For callers who do not want reports."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Lets a stage count from 0 to 1 within its own part of the whole."""
    return lambda done, stage: progress(start + done * (end - start), stage)
