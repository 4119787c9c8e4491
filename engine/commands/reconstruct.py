"""`meshflow reconstruct`."""

import argparse
from pathlib import Path

from ..files.axes import usual_up
from .options import add_model_options, print_notice, refuse_to_replace

SUMMARY = "run a low-poly mesh through a model's VAE, and measure what comes back"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="MESH", help="a low-poly mesh")
    add("-o", "--output", type=Path, required=True, help="a .ply, .obj, .glb or .stl file")
    add_model_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..files.read import read_geometry
    from ..files.write import check_destination

    check_destination(options.output)
    shape = read_geometry(options.input)
    refuse_to_replace(options.input, options.output)
    from ..pipeline import Engine

    engine = Engine.load(options.model, options.device)
    found = engine.reconstruct(shape, up=options.up or usual_up(options.input))
    print_notice(engine.card)
    print(
        f"{len(found.vertices)} vertices, {len(found.faces)} faces, edge F1 {found.edge_f1:.4f}, "
        f"vertex error {found.vertex_error:.3g} ({found.vertex_error / found.size:.3%} of the size)"
    )
    found.save(options.output)
