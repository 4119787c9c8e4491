"""Progress on the command line."""

import sys


def say(text: str, is_result: bool = True) -> None:
    """In one write, as ranks share a terminal. A file name that it cannot show is escaped."""
    stream = sys.stdout if is_result else sys.stderr
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()


class ProgressDisplay:
    """A bar that redraws itself on a terminal, and one line for each stage in a log."""

    def __init__(self) -> None:
        self.stage, self.is_live = "", sys.stderr.isatty()

    def __call__(self, done: float, stage: str) -> None:
        if self.is_live:
            bar = f"[{'#' * round(20 * done):20}] {done:4.0%} {stage}"
            print(f"{bar:72.72}", end="\r", file=sys.stderr, flush=True)
        elif done > 0 and stage != self.stage:  # Input is still being checked at 0.
            print(f"{done:4.0%} {stage}", file=sys.stderr)
        self.stage = stage

    def __enter__(self) -> "ProgressDisplay":
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def clear(self) -> None:
        if self.is_live:
            print(" " * 72, end="\r", file=sys.stderr, flush=True)
