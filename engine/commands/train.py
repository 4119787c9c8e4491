"""`meshflow train`."""

import argparse
from pathlib import Path

from ..errors import MeshFlowError
from ..limits import DEVICES

SUMMARY = "train a model on your own meshes"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a folder of low-poly meshes, or a corpus archive")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="the model folder")
    add("--from", dest="start", metavar="MODEL", help="'bundled' or a model folder, to fine-tune")
    add("--minutes", type=float, default=30, metavar="M", help="in all (default: 30)")
    add(
        "--procedural",
        type=float,
        default=0.25,
        metavar="SHARE",
        help="the share of built-in shapes, from 0 to 1 (default: 0.25)",
    )
    add("--device", default="auto", metavar="D", help=f"{', '.join(DEVICES)} or cuda:N")


def run(options: argparse.Namespace) -> None:
    if not 0 <= options.procedural <= 1:
        raise MeshFlowError(f"--procedural must be from 0 to 1, not {options.procedural}.")
    import torch

    from ..generate.anchored.model import AnchoredModel
    from ..generate.folder import BUNDLED, load_model
    from ..training.anchored.start import train_anchored
    from ..training.library import read_library
    from ..training.loop import check_folder
    from ..training.run import Run

    training, start = Run.start(options.output, options.minutes, options.device), None
    check_folder(training)
    if options.start is not None:
        folder = BUNDLED if options.start == "bundled" else Path(options.start)
        start = load_model(folder, training.device, torch.float32)
    meshes = read_library(options.data, training.report)
    training.report(f"Training on {len(meshes):,} meshes for {options.minutes:g} minutes.")
    assert start is None or isinstance(start, AnchoredModel)
    train_anchored(meshes, start, options.procedural, training)
    print(options.output)
