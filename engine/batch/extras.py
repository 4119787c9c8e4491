"""Lets a host, such as Blender, write more files for each input. Imports no libraries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..mesh import Mesh


@dataclass(frozen=True)
class Made:
    """One input's result."""

    input: Path
    up: str  # The meshes' up axis: y or z
    meshes: "list[Mesh]"  # One, or one for each level of detail, the finest first
    names: list[str]  # Each mesh's file name, without the suffix
    seconds: float
    device: str


@dataclass(frozen=True)
class Extras:
    """`write` is given a temporary path for each of the `endings`, and must fill them all.

    They are moved beside the meshes afterwards. If it raises, the input has failed.
    """

    endings: tuple[str, ...] = ()  # What follows the output's name, such as ".blend"
    write: Callable[[Made, Mapping[str, Path]], None] | None = None
    settings: Mapping[str, object] = field(default_factory=dict)  # JSON; a change redoes outputs.
