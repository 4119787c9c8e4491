"""A request for meshes, copied out of Blender so that the scene is free to change meanwhile."""

import gc
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy

from ..engine import MeshFlowError
from ..engine.limits import MAX_LEVELS, MAX_VERTICES, MIN_VERTICES
from ..engine.progress import Progress, part_of
from . import runtime
from .frame import Frame, cursor_frame, empty_frame, object_frame
from .images import read_image
from .models import check_dino, chosen_folder, dino_folder
from .selection import Source, is_picture
from .settings import Recipe
from .source import evaluating, read_source

if TYPE_CHECKING:
    from ..engine import Mesh


@dataclass(frozen=True)
class Order:
    name: str
    source_id: int  # A session_uid, which outlives undo. A reference to the source would not.
    frame: Frame
    build: Callable[[], Any]  # Gives a Shape or a Picture
    setup: runtime.Setup
    recipe: Recipe
    reference_image: str | None
    levels: tuple[int, ...] = ()  # More budgets, besides the recipe's
    result_id: int | None = None  # The earlier result that this replaces or varies


class Made(NamedTuple):
    order: Order
    recipe: Recipe
    level: int | None
    mesh: "Mesh"
    seconds: float
    device: str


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
    folder = chosen_folder(recipe.model, machine("model_folder"))
    setup = runtime.Setup(folder, machine("device").lower(), dino_folder(machine("dino_folder")))
    if is_picture(source):
        check_dino(setup.dino)
    with _naming(source.name):
        frame, build = _read(context, source, recipe.colours)
    has_reference = recipe.reference_image and not is_picture(source)
    reference = bpy.path.abspath(recipe.reference_image) if has_reference else None
    return Order(source.name, source.session_uid, frame, build, setup, recipe, reference)


def _read(
    context: bpy.types.Context, source: Source, with_colours: bool
) -> tuple[Frame, Callable[[], Any]]:
    if isinstance(source, bpy.types.Image):
        return cursor_frame(context.scene), _read_picture(source)
    with evaluating(context, source) as depsgraph:
        if is_picture(source):
            build = _read_picture(source.data)
            return empty_frame(source.evaluated_get(depsgraph)), build
        frame = object_frame(source.evaluated_get(depsgraph))
        return frame, read_source(source, frame, depsgraph, with_colours)


def _read_picture(image: bpy.types.Image) -> Callable[[], Any]:
    pixels = read_image(image)

    def build() -> Any:
        from ..engine.files.picture import as_picture  # Needs Pillow, which Blender may lack.

        return as_picture(pixels())

    return build


def fulfil(orders: list[Order], progress: Progress) -> list[Made]:
    """The slow part, which never touches Blender."""
    made = []
    for number, order in enumerate(orders):
        share = part_of(progress, number / len(orders), (number + 1) / len(orders))
        share(0, "Loading the model")
        engine, recipe = runtime.engine_for(order.setup), order.recipe
        share(0, "Reading")
        start, budgets = time.perf_counter(), sorted({recipe.vertices, *order.levels}, reverse=True)
        with _naming(order.name), _short_collections():
            meshes = engine.generate_levels(
                order.build(),
                budgets,
                seed=recipe.seed,
                quads=recipe.quads,
                mirror=None if recipe.mirror == "NONE" else recipe.mirror,
                close_holes=recipe.close_holes,
                image=order.reference_image,
                up=order.frame.up,
                recovery=recipe.recovery.lower(),
                progress=share,
            )
            seconds = (time.perf_counter() - start) / len(meshes)
            for rank, (budget, mesh) in enumerate(zip(budgets, meshes, strict=True)):
                if not len(mesh.faces):
                    raise MeshFlowError(*mesh.warnings)
                own, level = recipe._replace(vertices=budget), rank if len(meshes) > 1 else None
                made.append(Made(order, own, level, mesh, seconds, engine.device))
    return made


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except MeshFlowError as error:
        raise MeshFlowError(f"{name}: {error}") from error


@contextmanager
def _short_collections() -> Iterator[None]:
    """A full garbage collection over torch's own objects would hold the window for 0.2 s."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
