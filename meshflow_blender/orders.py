"""A request for meshes, copied out of Blender so that the scene is free to change meanwhile."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import bpy

from ..engine import MeshFlowError
from ..engine.limits import MAX_LEVELS, MAX_VERTICES, MIN_VERTICES
from . import runtime
from .models import check_dino, chosen_folder, dino_folder
from .selection import Source, is_picture
from .settings import Recipe

if TYPE_CHECKING:
    from .frame import Frame


@dataclass(frozen=True)
class Order:
    name: str
    source_id: int  # A session_uid, which outlives undo. A reference to the source would not.
    frame: "Frame"
    build: Callable[[], Any]  # Gives a Shape or a Picture
    setup: runtime.Setup
    recipe: Recipe
    reference_image: str | None
    levels: tuple[int, ...] = ()  # More budgets, besides the recipe's
    result_id: int | None = None  # The earlier result that this replaces or varies


def parse_levels(text: str) -> tuple[int, ...]:
    words = re.findall(r"[^\s,;]+", text)
    for word in words:
        if not (word.isdecimal() and len(word) < 9 and MIN_VERTICES <= int(word) <= MAX_VERTICES):
            raise MeshFlowError(
                f"More Budgets takes numbers from {MIN_VERTICES} to {MAX_VERTICES}, "
                f"such as '250, 100', and not {word[:20]!r}."
            )
    if len(words) >= MAX_LEVELS:
        raise MeshFlowError(f"There can be at most {MAX_LEVELS} levels of detail.")
    return tuple(map(int, words))


def take_order(
    context: bpy.types.Context, source: Source, recipe: Recipe, machine: Callable[[str], str]
) -> Order:
    """`machine` gives the value of each of the preferences."""
    from .reading import read  # With NumPy, which enabling the add-on does not wait for

    folder = chosen_folder(recipe.model, machine("model_folder"))
    setup = runtime.Setup(folder, machine("device").lower(), dino_folder(machine("dino_folder")))
    if is_picture(source):
        check_dino(setup.dino)
    with naming(source.name):
        frame, build = read(context, source, recipe.colours)
    has_reference = recipe.reference_image and not is_picture(source)
    reference = bpy.path.abspath(recipe.reference_image) if has_reference else None
    return Order(source.name, source.session_uid, frame, build, setup, recipe, reference)


@contextmanager
def naming(name: str) -> Iterator[None]:
    try:
        yield
    except MeshFlowError as error:
        raise MeshFlowError(f"{name}: {error}") from error
