"""Runs one method on a set of files. bpy and pymeshlab cannot share a process."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from meshflow_addon import engine

if TYPE_CHECKING:
    from meshflow_addon.engine.triangles import Triangles


class Result(NamedTuple):
    seconds: float  # From file to file
    error: float  # Against the truth, in thousandths of its size


def run_set(method: str, device: str, folder: Path, inputs: str, output: Path) -> list[Result]:
    """Warm: the first file is meshed once beforehand."""
    from meshflow_addon.engine.files.write import write_mesh

    make, results = _method(method, device), []
    lines = (folder / "budgets.tsv").read_text().splitlines()
    for name, budget in (line.split("\t") for line in [lines[0], *lines]):
        file, start = f"{name}.ply", time.perf_counter()
        write_mesh(output / file, *make(engine.read_geometry(folder / inputs / file), int(budget)))
        seconds = time.perf_counter() - start
        error = engine.evaluate(folder / "truth" / file, output / file).error_mean
        results.append(Result(seconds, error))
    return results[1:]


def _method(name: str, device: str) -> "Callable[[engine.Shape, int], Triangles]":
    from .classical import best_of

    if name == "meshflow":
        return partial(_meshflow, engine.Engine.load(device=device))
    if name == "decimate":
        from .blender_peers import decimate

        return decimate
    if name.startswith("blender"):
        from .blender_peers import candidates
    else:
        from .poisson_peer import candidates
    return partial(best_of, candidates, most=1 if name.endswith("-single") else None)


def _meshflow(loaded: "engine.Engine", shape: "engine.Shape", budget: int) -> "Triangles":
    from meshflow_addon.engine.triangles import Triangles

    mesh = loaded.generate(shape, vertices=budget)
    return Triangles(mesh.vertices, mesh.faces)
