"""`meshflow train-image`."""

import argparse
from pathlib import Path

from ..hub import local_folder
from ..limits import DEVICES

SUMMARY = "train a network that turns a picture into a point cloud"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="a folder of Z-up meshes, or a corpus archive")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="the model folder")
    add(
        "--network",
        choices=("sculptor", "head"),
        default="sculptor",
        help="the sculptor, which shapes an object (default), or the head, which finds its outline",
    )
    add("--minutes", type=float, default=30, metavar="M", help="in all (default: 30)")
    add("--dino", type=Path, metavar="FOLDER", help="DINOv2-small (default: the downloaded one)")
    add("--from", dest="start", type=Path, metavar="FOLDER", help="an image model, to fine-tune")
    add("--device", default="auto", metavar="D", help=f"{', '.join(DEVICES)} or cuda:N")


def run(options: argparse.Namespace) -> None:
    dino_folder = options.dino or local_folder("dinov2")
    from ..training.image.start import train_image
    from ..training.run import Run

    training = Run.start(options.output, options.minutes, options.device)
    train_image(options.data, dino_folder, options.network, options.start, training)
