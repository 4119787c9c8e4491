"""`blender -b --command meshflow install`, for machines with no one at them."""

import argparse
from pathlib import Path

import bpy

from ...engine.commands.display import ProgressDisplay
from . import state
from .builds import VARIANTS
from .job import Request

SUMMARY = "install PyTorch and the other libraries, or check and repair them"


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--variant",
        type=str.upper,
        choices=VARIANTS,
        default="AUTO",
        help="the build of PyTorch; AUTO takes CUDA if there is a suitable NVIDIA GPU",
    )
    parser.add_argument(
        "--wheels", type=Path, metavar="FOLDER", help="install from here, with no network"
    )
    parser.add_argument(
        "--save-wheels", type=Path, metavar="FOLDER", help="only fill a folder for --wheels"
    )
    parser.add_argument("--reinstall", action="store_true", help="replace even a whole install")


def run(options: argparse.Namespace) -> None:
    request = Request(options.variant, options.wheels, bpy.app.online_access, options.reinstall)
    print(request.describe(), flush=True)
    with ProgressDisplay() as display:
        if options.save_wheels:
            request.installer(display).save_wheels(options.save_wheels)
        else:
            request.install(display)
    if options.save_wheels:
        print(f"The wheels are in {options.save_wheels}", flush=True)
    elif (store := state.store()) and store.receipt():
        print(f"The libraries are whole, in {store.folder}", flush=True)
    else:
        print("This Python already has the libraries, so nothing was installed.", flush=True)
