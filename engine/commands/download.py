"""`meshflow download`."""

import argparse
import sys
from pathlib import Path

from ..hub import ENTRIES, download, format_size
from .display import ProgressDisplay

SUMMARY = "fetch a published model from Hugging Face"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", choices=ENTRIES, metavar="NAME", help=", ".join(ENTRIES))
    add("-o", "--output", type=Path, metavar="FOLDER", help="where to put it (default: a cache)")


def run(options: argparse.Namespace) -> None:
    entry = ENTRIES[options.name]
    limit = "" if entry.is_commercial else ", for non-commercial use only"
    print(f"{entry.title}, about {format_size(entry.size)}, from {entry.page}", file=sys.stderr)
    print(f"Licence: {entry.licence}{limit}", file=sys.stderr)
    with ProgressDisplay() as display:

        def progress(done: float, stage: str) -> None:
            # A log gets a line for each stage, and this one can last an hour.
            is_long = stage.startswith("Downloading") and not display.is_live
            display(done, f"{stage}, part {min(int(10 * done), 9) + 1} of 10" if is_long else stage)

        folder = download(options.name, options.output, progress)
    print(folder)  # Alone on stdout, for --model "$(meshflow download meshflow)"
