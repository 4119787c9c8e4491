"""`meshflow generate`. The command inside Blender shares its options, and its `run`."""

import argparse
import gc
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..batch.extras import Extras
from ..batch.ranks import Rank
from ..errors import MeshFlowError
from ..limits import (
    MAX_VERTICES,
    MIN_VERTICES,
    MIRROR_AXES,
    RECOVERIES,
    check_levels,
    check_recovery,
    check_request,
)
from .options import add_model_options

SUMMARY = "turn a point cloud, a mesh or a picture, or a folder of them, into low-poly meshes"
FORMATS = ("glb", "obj", "ply", "stl")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT", help="a point cloud, a mesh, a picture or a folder")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="a .ply, .obj, .glb or .stl file, or a folder for a folder",
    )
    add("--format", type=str.lower, choices=FORMATS, help="for a folder's meshes (default: glb)")
    budget = parser.add_mutually_exclusive_group().add_argument
    budget(
        "--vertices",
        type=int,
        metavar="N",
        help=f"the most to use, {MIN_VERTICES} to {MAX_VERTICES} (default: the model chooses)",
    )
    budget(
        "--levels",
        type=_budgets,
        default=(),
        metavar="A,B,C",
        help="vertices for each level of detail; NAME_LOD0 is the finest",
    )
    add("--quads", action="store_true", help="pair triangles into quads, which OBJ and PLY keep")
    add("--mirror", type=str.upper, choices=MIRROR_AXES, help="make it symmetric along an axis")
    add("--close-holes", action="store_true", help="close real openings too, to make a solid")
    add("--seed", type=int, default=0, metavar="S", help="picks a variation (default: 0)")
    add("--image", type=Path, metavar="FILE", help="a reference image, for Meta's models")
    add(
        "--recovery",
        choices=RECOVERIES,
        default="fitted",
        help="paper takes every 3-cycle of edges, with no repair or fit (default: fitted)",
    )
    add("--image-model", type=Path, metavar="FOLDER", help="for pictures (default: bundled)")
    add("--dino", type=Path, metavar="FOLDER", help="DINOv2, for pictures (default: the download)")
    add_model_options(parser)
    add("--jobs", type=int, metavar="N", help="a folder's files at once (default: one a core)")


def run(options: argparse.Namespace, extras: Extras | None = None) -> None:
    # Everything that can be checked without torch is, so that mistakes are reported at once.
    check_request(options.vertices, options.seed)
    if options.levels:
        check_levels(options.levels)
    check_recovery(options.recovery, options.close_holes, options.quads, options.mirror)
    if options.jobs is not None and options.jobs < 1:
        raise MeshFlowError(f"--jobs must be 1 or more, not {options.jobs}.")
    from ..batch.loader import Loader
    from ..batch.recipe import Recipe
    from ..files.picture import read_picture

    settings: dict[str, Any] = vars(options) | {"suffix": _suffix(options)}
    recipe = Recipe(**{field.name: settings[field.name] for field in fields(Recipe)})
    if recipe.image is not None:
        read_picture(recipe.image)
    try:
        if options.input.is_dir():
            from .generate_folder import generate_folder

            loader = Loader(recipe, options.device, Rank.from_environment())
            generate_folder(options.input, options.output, loader, extras or Extras(), options.jobs)
        else:
            from .generate_file import generate_file

            loader = Loader(recipe, options.device)
            generate_file(options.input, options.output, loader, extras or Extras())
    finally:
        gc.unfreeze()  # What loading froze, as the program that called this may go on


def _suffix(options: argparse.Namespace) -> str:
    if options.input.is_dir():
        return f".{options.format or FORMATS[0]}"
    if options.format and options.output.suffix.lower() != f".{options.format}":
        raise MeshFlowError(f"For one file, the output must be a .{options.format} file's name.")
    return str(options.output.suffix)


def _budgets(text: str) -> tuple[int, ...]:
    try:
        return tuple(sorted({int(word) for word in text.split(",")}, reverse=True))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list like 2000,500,100") from None
