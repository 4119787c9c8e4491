"""Options and checks that the commands which run a model share."""

import argparse
import sys
from pathlib import Path

from ..errors import MeshFlowError
from ..generate.card import PUBLISHED, Card
from ..limits import DEVICES, UP_AXES


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="MODEL", help=f"a folder, {' or '.join(PUBLISHED)} (default: bundled)")
    add("--up", choices=UP_AXES, help="the input's up axis (default: y for glTF and OBJ, else z)")
    add("--device", default="auto", metavar="D", help=f"{', '.join(DEVICES)} or cuda:N")


def refuse_to_replace(source: Path, output: Path) -> None:
    if output.exists() and output.samefile(source):
        raise MeshFlowError("The output would replace the input. Give it another name.")


def print_notice(card: Card | None) -> None:
    if card is not None and card.notice:
        print(f"meshflow: note: {card.notice}", file=sys.stderr)
