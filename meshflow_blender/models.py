"""The folders that the model settings stand for."""

from pathlib import Path

import bpy

from ..engine import MeshFlowError
from ..engine.generate.card import PUBLISHED_CARD, find_folder, read_card
from ..engine.hub import ENTRIES, local_folder
from .settings import DOWNLOADS

DINO = ENTRIES["dinov2"]


def chosen_folder(model: str, folder: str) -> Path:
    if model != "FOLDER":
        return find_folder(DOWNLOADS.get(model))
    if not folder:
        raise MeshFlowError("Choose the model's folder.")
    return Path(bpy.path.abspath(folder))


def dino_folder(folder: str) -> Path | None:
    """The one in the preferences, or else the download, if that has been made."""
    if folder:
        return Path(bpy.path.abspath(folder))
    try:
        return local_folder("dinov2")
    except MeshFlowError:
        return None


def check_dino(folder: Path | None) -> None:
    if folder is None:
        raise MeshFlowError(
            "Pictures need DINOv2. Download it in the panel, or give its folder in the preferences."
        )
    if not DINO.is_in(folder):
        raise MeshFlowError(
            f"The DINOv2 Folder in the preferences must hold {' and '.join(DINO.files)}. "
            "Choose another, or clear it to be offered the download."
        )


def describe_choice(model: str, folder: str) -> tuple[bool, list[str]]:
    """Whether it takes a reference image, and what the user must know. Loads no weights."""
    card, problems = PUBLISHED_CARD if model in DOWNLOADS else None, []
    try:
        card = read_card(chosen_folder(model, folder))
    except MeshFlowError as error:
        problems.append(str(error))
    if card is None:
        return False, problems
    return card.family == "paper", [card.notice, *problems] if card.notice else problems
