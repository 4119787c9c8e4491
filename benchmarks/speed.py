"""Times generation of each file through the library, the Blender operator and the command line.

    python benchmarks/speed.py scan.ply [more files] --vertices 500 [--quads] [--mirror X]
        [--levels 250,100]

Each measurement has a process of its own.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import meshflow_addon
from meshflow_addon.engine import Shape, read_shape

REPEATS = 5


def warm_seconds(run: Callable[[int], object]) -> str:
    seconds = []
    for seed in range(1 + REPEATS):
        start = time.perf_counter()
        run(seed)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak / 1e9 * (1 if sys.platform == "darwin" else 1024)
    return f"{statistics.median(seconds[1:]):.2f} s, {gigabytes:.2f} GB"


def budgets(options: argparse.Namespace) -> list[int]:
    return [options.vertices, *(int(word) for word in options.levels.split(",") if word)]


def library(path: Path, options: argparse.Namespace) -> str:
    from meshflow_addon.engine import Engine

    engine, source = Engine.load(), read_shape(path)
    features = {"quads": options.quads, "mirror": options.mirror}
    return warm_seconds(
        lambda seed: engine.generate_levels(source, budgets(options), seed=seed, **features)
    )


def source_object(path: Path) -> Any:
    import bpy

    if not isinstance(shape := read_shape(path), Shape):
        empty = bpy.data.objects.new("Source", None)
        empty.empty_display_type, empty.data = "IMAGE", bpy.data.images.load(str(path.resolve()))
        return empty
    data = bpy.data.meshes.new("Source")
    data.vertices.add(len(shape.points))
    data.attributes["position"].data.foreach_set("vector", shape.points.astype("f").ravel())
    if shape.faces is not None:
        data.loops.add(shape.faces.size)
        data.loops.foreach_set("vertex_index", shape.faces.astype("i").ravel())
        data.polygons.add(len(shape.faces))
        data.polygons.foreach_set("loop_start", np.arange(0, shape.faces.size, 3, dtype="i"))
        data.update(calc_edges=True)
    elif shape.normals is not None:
        normals = data.attributes.new("normal", "FLOAT_VECTOR", "POINT")
        normals.data.foreach_set("vector", shape.normals.astype("f").ravel())
    return bpy.data.objects.new("Source", data)


def operator(path: Path, options: argparse.Namespace) -> str:
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True)
    meshflow_addon.register()
    bpy.context.collection.objects.link(source := source_object(path))
    features = {
        "quads": options.quads,
        "mirror": options.mirror or "NONE",
        "levels": options.levels,
    }

    def click(seed: int) -> None:
        bpy.ops.object.select_all(action="DESELECT")
        source.select_set(True)
        bpy.ops.meshflow.generate(vertices=options.vertices, seed=seed, **features)

    try:
        return warm_seconds(click)
    finally:
        meshflow_addon.unregister()


def command_line(path: Path, options: argparse.Namespace) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "meshflow_addon.engine", "generate", str(path)]
        command += ["-o", f"{scratch}/out.glb", "--levels", ",".join(map(str, budgets(options)))]
        command += ["--quads"] * options.quads + ["--mirror", options.mirror] * bool(options.mirror)
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return f"{time.perf_counter() - start:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--vertices", type=int, default=500)
    parser.add_argument("--quads", action="store_true")
    parser.add_argument("--mirror", choices="XYZ")
    parser.add_argument("--levels", default="", help="more budgets")
    options = parser.parse_args()
    rows = ["| Input | Library, warm | Operator, warm | Command line, cold |", "|---|--:|--:|--:|"]
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with pool:
        for path in options.files:
            ways = library, operator, command_line
            cells = [pool.submit(way, path, options).result() for way in ways]
            rows.append(f"| {path.name} | {' | '.join(cells)} |")
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
