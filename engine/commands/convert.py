"""`meshflow convert`."""

import argparse
from pathlib import Path

from ..errors import MeshFlowError
from ..generate.card import PUBLISHED, PUBLISHED_CARD, find_folder, is_published
from .options import print_notice

SUMMARY = "rewrite a published bundle in half precision, to load faster"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", metavar="BUNDLE", help=f"its folder, {' or '.join(PUBLISHED)}")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="the new model folder")


def run(options: argparse.Namespace) -> None:
    bundle = find_folder(options.bundle)
    if not is_published(bundle):
        raise MeshFlowError(
            f"{str(bundle)!r} is not a published bundle, with a config.yaml and a model.pth."
        )
    for name in ("config.json", "model.safetensors"):
        if (path := options.output / name).exists():
            raise MeshFlowError(f"{str(path)!r} exists already. Remove it, or use another folder.")
    import torch

    from ..generate.folder import load_model
    from ..generate.paper.folder import save_network
    from ..generate.paper.model import PaperModel

    model = load_model(bundle, torch.device("cpu"), torch.float16)
    assert isinstance(model, PaperModel)
    save_network(model.network, options.output, PUBLISHED_CARD.name, PUBLISHED_CARD.licence)
    print_notice(PUBLISHED_CARD)
    print(options.output)
