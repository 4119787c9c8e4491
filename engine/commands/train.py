"""`meshflow train`."""

import argparse
from pathlib import Path

from ..errors import MeshFlowError
from ..limits import DEVICES
from ..training.choices import CONDITIONS, FAMILIES, PROCEDURAL_SHARE, STAGES

SUMMARY = "train a model on your own meshes"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a folder of low-poly meshes, or a corpus archive")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="the model folder")
    add("--from", dest="start", metavar="MODEL", help="'bundled' or a model, to fine-tune")
    add("--family", choices=FAMILIES, help="default: that of --from, or else anchored")
    add("--minutes", type=float, default=30, metavar="M", help="in all (default: 30)")
    add("--device", default="auto", metavar="D", help=f"{', '.join(DEVICES)} or cuda:N")

    parser.add_argument_group("the anchored family").add_argument(
        "--procedural",
        type=float,
        metavar="SHARE",
        help=f"the share of built-in shapes, from 0 to 1 (default: {PROCEDURAL_SHARE})",
    )

    add = parser.add_argument_group("the paper's family").add_argument
    add("--size", help="tiny, small, medium, full or a JSON file of sizes (default: small)")
    add("--merge", type=int, metavar="R", help="vertices for each latent (default: 1)")
    add("--condition", choices=CONDITIONS, help="how the cloud enters (default: rope)")
    add("--stage", choices=STAGES, help="default: both")


def run(options: argparse.Namespace) -> None:
    if not 0 <= (options.procedural or 0) <= 1:
        raise MeshFlowError(f"--procedural must be from 0 to 1, not {options.procedural}.")
    from ..training.paper.request import Request
    from ..training.run import Run
    from ..training.start import train_model

    request = Request(options.size, options.merge, options.condition, options.stage)
    training = Run.start(options.output, options.minutes, options.device)
    train_model(options.data, options.family, options.start, options.procedural, request, training)
    print(options.output)
