"""Finds a model folder and says what it holds. Needs no libraries, so a panel can ask for free."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import MeshFlowError, first_line
from ..hub import ENTRIES, local_folder

BUNDLED = Path(__file__).parent.parent / "bundled"
PUBLISHED = ("meshflow", "meshflow-vertex-control")  # Their names as downloads
FORMAT_VERSION = 1
NONCOMMERCIAL = re.compile(r"non-?\s?commercial|\bNC\b", re.IGNORECASE)


@dataclass(frozen=True)
class Card:
    family: str
    name: str
    licence: str

    @property
    def is_noncommercial(self) -> bool:
        return bool(NONCOMMERCIAL.search(self.licence))

    @property
    def notice(self) -> str | None:
        """What a user must be told before relying on its meshes."""
        return f"For non-commercial use only ({self.licence})" if self.is_noncommercial else None


PUBLISHED_CARD = Card("paper", ENTRIES["meshflow"].title, ENTRIES["meshflow"].licence)


def find_folder(model: str | os.PathLike[str] | None) -> Path:
    """None is the bundled model. A download's name stands for its folder."""
    if model is None:
        return BUNDLED
    if isinstance(model, str) and model in PUBLISHED and not is_published(Path(model)):
        return local_folder(model)
    return Path(model)


def is_published(folder: Path) -> bool:
    def has(name: str) -> bool:
        return os.path.lexists(folder / name)

    return not has("model.safetensors") and (has("config.yaml") or has("model.pth"))


def read_card(folder: Path) -> Card:
    if is_published(folder):
        return PUBLISHED_CARD
    config = read_config(folder)
    keys = "family", "name", "licence"
    return Card(*(" ".join(str(config.get(key, "")).split())[:200] for key in keys))


def read_config(folder: Path) -> dict[str, Any]:
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise MeshFlowError(f"config.json: {first_line(error)}.") from error
    if not isinstance(config, dict) or type(version := config.get("format_version")) is not int:
        raise MeshFlowError("config.json has no format_version, so it is not a MeshFlow model.")
    if version != FORMAT_VERSION:
        raise MeshFlowError(
            f"its format version is {version}, and this MeshFlow reads version {FORMAT_VERSION}."
        )
    return config
