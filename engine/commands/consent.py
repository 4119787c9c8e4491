"""Asks before downloading what pictures need."""

import sys

from ..errors import MeshFlowError
from ..hub import ENTRIES, download, format_size, local_folder
from .display import ProgressDisplay

DINO = "dinov2"


def require_dino() -> None:
    """Without a terminal, or without a yes, the error says how to get it."""
    try:
        local_folder(DINO)
    except MeshFlowError:
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() and _agrees()):
            raise
        with ProgressDisplay() as progress:
            download(DINO, progress=progress)


def _agrees() -> bool:
    entry = ENTRIES[DINO]
    question = (
        f"Pictures need {entry.title} (about {format_size(entry.size)}, licence {entry.licence}) "
        f"from {entry.page}\nDownload it now? [y/N] "
    )
    print(question, end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
