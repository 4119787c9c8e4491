"""`meshflow evaluate`."""

import argparse
from pathlib import Path

SUMMARY = "measure a mesh against the true surface"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("truth", type=Path, metavar="TRUTH", help="a mesh of the true surface")
    add("result", type=Path, metavar="RESULT", help="the mesh to measure, in the same coordinates")
    add("--json", action="store_true", help="print JSON in place of a table")


def run(options: argparse.Namespace) -> None:
    from ..measure.evaluation import evaluate
    from ..measure.report import as_json, as_table

    found = evaluate(options.truth, options.result)
    print(as_json(found) if options.json else as_table(found))
