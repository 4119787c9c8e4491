"""The `meshflow` command."""

import argparse
import atexit
import gc
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NoReturn

from .errors import MeshFlowError

# Modules in commands/
COMMANDS = ("generate", "evaluate", "reconstruct", "download", "convert", "train", "train-image")
TRAINING_LIBRARIES = ("fast_simplification", "manifold3d")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"meshflow: error: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="meshflow", description="Low-poly meshes from scans and dense meshes.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name in COMMANDS:
        module = import_module(f".commands.{name.replace('-', '_')}", __package__)
        command = commands.add_parser(name, help=module.SUMMARY)
        command.set_defaults(run=module.run)
        module.add_options(command)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # The process is ours, and need not search torch for garbage at its end.
        atexit.register(gc.freeze)
    options = _parser().parse_args(arguments)
    return exit_status(lambda: options.run(options))


def exit_status(command: Callable[[], None]) -> int:
    """Runs a command, and reports its failure in one line."""
    try:
        command()
    except (MeshFlowError, OSError, ModuleNotFoundError) as error:
        is_extra = getattr(error, "name", None) in TRAINING_LIBRARIES
        advice = '. Training needs the "train" extra: pip install ".[train]"' * is_extra
        print(f"meshflow: error: {error}{advice}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
