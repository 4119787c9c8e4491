"""`blender --background --command meshflow`."""

import argparse
from functools import partial

import bpy

from ..engine.batch.extras import Extras
from ..engine.cli import Parser, exit_status
from ..engine.commands import download, generate
from ..engine.errors import MeshFlowError
from . import libraries, settings
from .download import OFFLINE
from .libraries import command as install
from .showcase import write_showcase

RENDER_SIZES = range(16, 8193)


def main(arguments: list[str]) -> int:
    try:
        options = _parser().parse_args(arguments)
    except SystemExit as stop:  # Blender would print a traceback.
        return int(stop.code or 0)
    return exit_status(partial(options.run, options))


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="blender -b --command meshflow")
    commands = parser.add_subparsers(dest="command", required=True)

    command = commands.add_parser("generate", help=generate.SUMMARY)
    generate.add_options(command)
    add = command.add_argument
    add("--blend", action="store_true", help="also save a .blend file of each result")
    add("--render", action="store_true", help="also save a .png render of each result")
    add("--render-size", type=int, default=512, metavar="PIXELS", help="(default: 512)")
    add("--unwrap", action="store_true", help="give the meshes in the .blend files a UV map")
    command.set_defaults(
        run=_generate,
        device=settings.value(bpy.context, "device").lower(),
        dino=settings.value(bpy.context, "dino_folder") or None,
    )

    command = commands.add_parser("download", help=download.SUMMARY)
    download.add_options(command)
    command.set_defaults(run=_download)

    command = commands.add_parser("install", help=install.SUMMARY)
    install.add_options(command)
    command.set_defaults(run=install.run)
    return parser


def _generate(options: argparse.Namespace) -> None:
    if options.render_size not in RENDER_SIZES:
        raise MeshFlowError(f"--render-size must be from {RENDER_SIZES[0]} to {RENDER_SIZES[-1]}.")
    if options.unwrap and not options.blend:
        raise MeshFlowError("--unwrap needs --blend, as only that file holds the UV map.")
    libraries.activate()
    endings = (".blend",) * options.blend + (".png",) * options.render
    choices = {"render_size": options.render_size, "with_uvs": options.unwrap}
    extras = Extras(endings, partial(write_showcase, **choices), choices) if endings else None
    generate.run(options, extras)


def _download(options: argparse.Namespace) -> None:
    if not bpy.app.online_access:
        raise MeshFlowError(f"{OFFLINE} Or put --online-mode before --command.")
    libraries.activate()
    download.run(options)
