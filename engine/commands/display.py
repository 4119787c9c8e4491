"""Progress on the command line."""

import sys


class ProgressDisplay:
    """A bar that redraws itself on a terminal, and one line for each stage in a log."""

    def __init__(self) -> None:
        self.stage, self.is_live = "", sys.stderr.isatty()

    def __call__(self, done: float, stage: str) -> None:
        if self.is_live:
            bar = f"[{'#' * round(20 * done):20}] {done:4.0%} {stage}"
            print(f"{bar:60}", end="\r", file=sys.stderr, flush=True)
        elif done > 0 and stage != self.stage:  # Input is still being checked at 0.
            print(f"{done:4.0%} {stage}", file=sys.stderr)
        self.stage = stage

    def __enter__(self) -> "ProgressDisplay":
        return self

    def __exit__(self, *exception: object) -> None:
        if self.is_live:
            print(" " * 60, end="\r", file=sys.stderr, flush=True)
