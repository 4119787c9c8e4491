"""`meshflow generate`."""

import argparse
import sys
import time
from pathlib import Path

from ..limits import MAX_VERTICES, MIN_VERTICES, RECOVERIES, check_recovery, check_request
from .display import ProgressDisplay
from .options import add_model_options, print_notice, refuse_to_replace, up_axis

SUMMARY = "turn a point cloud or a mesh into a low-poly mesh"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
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
    add("--image", type=Path, metavar="FILE", help="a reference image, for Meta's models")
    add(
        "--recovery",
        choices=RECOVERIES,
        default="fitted",
        help="paper takes every 3-cycle of edges, with no repair or fit (default: fitted)",
    )
    add_model_options(parser)


def run(options: argparse.Namespace) -> None:
    # Everything that can be checked without torch is, so that mistakes are reported at once.
    check_request(options.vertices, options.seed)
    check_recovery(options.recovery, options.close_holes)
    from ..files.read import read_shape
    from ..files.write import check_destination

    check_destination(options.output)
    with ProgressDisplay() as progress:
        progress(0, "Reading")
        shape = read_shape(options.input)
        refuse_to_replace(options.input, options.output)
        picture = None
        if options.image is not None:
            from ..files.picture import read_picture

            picture = read_picture(options.image)
        progress(0, "Loading the model")
        from ..pipeline import Engine

        engine = Engine.load(options.model, options.device)
        start = time.perf_counter()
        mesh = engine.generate(
            shape,
            vertices=options.vertices,
            seed=options.seed,
            close_holes=options.close_holes,
            image=picture,
            up=up_axis(options),
            recovery=options.recovery,
            progress=progress,
        )
        seconds = time.perf_counter() - start
    mesh.save(options.output)
    print_notice(engine.card)
    for warning in mesh.warnings:
        print(f"meshflow: warning: {warning}", file=sys.stderr)
    print(
        f"{options.output}: {len(mesh.vertices)} vertices, {len(mesh.faces)} faces, "
        f"error {mesh.error:.3g}, coverage {mesh.coverage:.1%}, "
        f"{seconds:.1f} s on {engine.device}"
    )
