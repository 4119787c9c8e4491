"""Trains whichever family a user asks for, or that their model belongs to."""

from pathlib import Path

import torch

from ..errors import MeshFlowError
from ..generate.anchored.model import AnchoredModel
from ..generate.card import find_folder, read_card
from ..generate.folder import load_model
from ..triangles import Triangles
from .choices import FAMILIES, PROCEDURAL_SHARE
from .library import read_library
from .loop import check_folder
from .paper.request import Request
from .paper.start import VAE_FOLDER, PaperRun
from .run import Run


def train_model(
    data: Path,
    family: str | None,
    start: str | None,
    procedural_share: float | None,
    request: Request,
    run: Run,
) -> None:
    """Whatever can be refused is refused before the data, which may take minutes, is read."""

    def meshes() -> list[Triangles]:
        found = read_library(data, run.report)
        run.report(f"Training on {len(found):,} meshes for {run.seconds / 60:g} minutes.")
        return found

    check_folder(run)
    folder = None if start is None else find_folder(None if start == "bundled" else start)
    if _family(family, folder, run.folder) == "paper":
        if procedural_share:
            raise MeshFlowError("--procedural is not for the paper's family.")
        PaperRun(folder, request, run).train(meshes())
        return
    if request != Request():
        raise MeshFlowError("--size, --merge, --condition and --stage need --family paper.")
    from .anchored.start import train_anchored  # Its examples need libraries of their own.

    model = None if folder is None else load_model(folder, run.device, torch.float32)
    assert model is None or isinstance(model, AnchoredModel)
    share = PROCEDURAL_SHARE if procedural_share is None else procedural_share
    train_anchored(meshes(), model, share, run)


def _family(family: str | None, start: Path | None, output: Path) -> str:
    """The option, the model to start from and any earlier run in the output must all agree."""
    earlier = [f for f in (output, output / VAE_FOLDER) if (f / "config.json").exists()]
    for folder in earlier if start is None else [start, *earlier]:
        try:
            found = read_card(folder).family
        except MeshFlowError as error:
            raise MeshFlowError(f"Cannot load the model in {str(folder)!r}: {error}") from error
        if found not in (wanted := [family] if family else FAMILIES):
            raise MeshFlowError(
                f"The model in {str(folder)!r} is of the family {found!r}, "
                f"not {' or '.join(map(repr, wanted))}."
            )
        family = found
    return family or FAMILIES[0]
