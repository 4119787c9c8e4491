"""The `meshflow` command."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .errors import MeshFlowError
from .limits import DEVICES, MAX_VERTICES, MIN_VERTICES, check_request


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"meshflow: error: {message} (see {self.prog} --help)\n")


class _ProgressDisplay:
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

    def __enter__(self) -> "_ProgressDisplay":
        return self

    def __exit__(self, *exception: object) -> None:
        if self.is_live:
            print(" " * 60, end="\r", file=sys.stderr, flush=True)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="meshflow", description="Low-poly meshes from scans and dense meshes.")
    commands = parser.add_subparsers(dest="command", required=True)
    generate = commands.add_parser(
        "generate", help="turn a point cloud or a mesh into a low-poly mesh"
    )
    generate.set_defaults(run=_generate)
    add = generate.add_argument
    add("input", type=Path, metavar="INPUT", help="a point cloud or a mesh")
    add("-o", "--output", type=Path, required=True, help="a .ply, .obj, .glb or .stl file")
    add(
        "--vertices",
        type=int,
        metavar="N",
        help=f"the most to use, {MIN_VERTICES} to {MAX_VERTICES} (default: the model chooses)",
    )
    add("--close-holes", action="store_true", help="close real openings too, to make a solid")
    add("--seed", type=int, default=0, metavar="S", help="picks a variation (default: 0)")
    add("--model", type=Path, metavar="FOLDER", help="a model folder (default: the bundled model)")
    add("--device", default="auto", metavar="D", help=f"{', '.join(DEVICES)} or cuda:N")

    evaluate = commands.add_parser("evaluate", help="measure a mesh against the true surface")
    evaluate.set_defaults(run=_evaluate)
    add = evaluate.add_argument
    add("truth", type=Path, metavar="TRUTH", help="a mesh of the true surface")
    add("result", type=Path, metavar="RESULT", help="the mesh to measure, in the same coordinates")
    add("--json", action="store_true", help="print JSON in place of a table")
    return parser


def _generate(options: argparse.Namespace) -> None:
    # Everything that can be checked without torch is, so that mistakes are reported at once.
    check_request(options.vertices, options.seed)
    from .files.read import read_shape
    from .files.write import check_destination

    check_destination(options.output)
    with _ProgressDisplay() as progress:
        progress(0, "Reading")
        shape = read_shape(options.input)
        if options.output.exists() and options.output.samefile(options.input):
            raise MeshFlowError("The output would replace the input. Give it another name.")
        progress(0, "Loading the model")
        from .pipeline import Engine

        engine = Engine.load(options.model, options.device)
        start = time.perf_counter()
        mesh = engine.generate(
            shape,
            vertices=options.vertices,
            seed=options.seed,
            close_holes=options.close_holes,
            progress=progress,
        )
        seconds = time.perf_counter() - start
    mesh.save(options.output)
    for warning in mesh.warnings:
        print(f"meshflow: warning: {warning}", file=sys.stderr)
    print(
        f"{options.output}: {len(mesh.vertices)} vertices, {len(mesh.faces)} faces, "
        f"error {mesh.error:.3g}, coverage {mesh.coverage:.1%}, "
        f"{seconds:.1f} s on {engine.device}"
    )


def _evaluate(options: argparse.Namespace) -> None:
    from .measure.evaluation import evaluate
    from .measure.report import as_json, as_table

    found = evaluate(options.truth, options.result)
    print(as_json(found) if options.json else as_table(found))


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except (MeshFlowError, OSError, ModuleNotFoundError) as error:
        print(f"meshflow: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
