"""The slow part of making meshes, which runs on the worker and never touches Blender."""

import time
from typing import TYPE_CHECKING, NamedTuple

from ..engine import MeshFlowError
from ..engine.progress import Progress, part_of
from . import runtime
from .orders import Order, naming
from .settings import Recipe

if TYPE_CHECKING:
    from ..engine import Mesh


class Made(NamedTuple):
    order: Order
    recipe: Recipe
    level: int | None
    mesh: "Mesh"
    seconds: float
    device: str


def fulfil(orders: list[Order], progress: Progress) -> list[Made]:
    made = []
    for number, order in enumerate(orders):
        share = part_of(progress, number / len(orders), (number + 1) / len(orders))
        share(0, "Loading the model")
        engine, recipe = runtime.engine_for(order.setup), order.recipe
        share(0, "Reading")
        start, budgets = time.perf_counter(), sorted({recipe.vertices, *order.levels}, reverse=True)
        with naming(order.name):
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
