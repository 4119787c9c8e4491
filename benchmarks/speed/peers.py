"""MeshFlow beside the classical pipelines, on the same files in the same run."""

import statistics
from importlib.util import find_spec
from pathlib import Path

from . import inputs
from .bench import Bench
from .contest import run_set
from .processes import isolated
from .tables import heading, row, table, target

# By the folder that its meshes go to: each method's title, and the library that it needs.
METHODS = {
    "meshflow": ("**MeshFlow**", "torch"),
    "blender": ("Blender nodes + Decimate", "bpy"),
    "blender-single": ("Blender nodes + Decimate, one candidate", "bpy"),
    "poisson": ("Poisson + quadric", "pymeshlab"),
    "poisson-single": ("Poisson + quadric, one candidate", "pymeshlab"),
    "decimate": ("Decimate", "bpy"),
}
TERMS = "Warm, from file to file. Error is in thousandths of the size, by `meshflow evaluate`."


def scans(bench: Bench) -> None:
    heading(
        "Scans",
        f"{TERMS} A classical pipeline makes up to six candidates, and keeps the one that best "
        "fits the cloud. With one candidate, it makes only the first.",
    )
    folder = bench.scans or bench.input(inputs.write_scan_set, 1 if bench.quick else 8)
    methods = [method for method in METHODS if method != "decimate"]
    means = _compare(bench, methods, folder, "clouds", bench.output / "scans")
    if peers := [means[name] for name in ("blender", "poisson") if name in means]:
        target("MeshFlow, against half the faster peer's time", means["meshflow"], min(peers) / 2)


def dense(bench: Bench) -> None:
    heading("Dense meshes", TERMS)
    folder = bench.dense or bench.input(inputs.write_dense_set, 1 if bench.quick else 3)
    _compare(bench, ["meshflow", "decimate"], folder, "truth", bench.output / "dense")


def _compare(
    bench: Bench, methods: list[str], folder: Path, sources: str, output: Path
) -> dict[str, float]:
    table("Method", "Files", "Seconds: mean", "Median", "Most", "Error")
    means = {}
    for method in methods:
        title, library = METHODS[method]
        if not find_spec(library):
            row(title, f"needs {library}", "", "", "", "")
            continue
        results = isolated(run_set, method, bench.device, folder, sources, output / method)
        seconds, errors = zip(*results, strict=True)
        means[method], median = statistics.mean(seconds), statistics.median(seconds)
        row(title, len(results), means[method], median, max(seconds), statistics.mean(errors))
    return means
