"""Every feature through every interface, and where the time goes."""

from collections.abc import Iterator
from importlib.util import find_spec

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.hub import local_folder

from . import inputs
from .bench import Bench, Case
from .processes import isolated
from .tables import heading, note, row, table
from .ways import command_line, library, operator

SMALL, LARGE = 250, 2000  # Vertices


def features(bench: Bench) -> None:
    heading(
        "Features",
        "Seconds, and peak memory in GB. A first run includes importing and loading the model. "
        "The library and the command go from file to file, and the operator from object to object.",
    )
    cases = dict(_cases(bench))
    ways = (f"{way}, {what}" for way in ("Library", "Operator") for what in ("first", "warm", "GB"))
    table("Input", "Budget", *ways, "Command, cold", "Command, GB")
    stages = {}
    for name, case in cases.items():
        timing = isolated(library, bench, case)
        clicked = isolated(operator, bench, case)[:3] if find_spec("bpy") else ["no bpy"] * 3
        row(name, case.vertices, *timing[:3], *clicked, *command_line(bench, case))
        stages[name] = timing.stages

    note("Milliseconds in each stage that the library reports, in a mean warm run:")
    table("Input", *(columns := _in_order([list(found) for found in stages.values()])))
    for name, found in stages.items():
        row(name, *(round(1000 * found[stage]) if stage in found else "" for stage in columns))


def _cases(bench: Bench) -> Iterator[tuple[str, Case]]:
    sizes = [(SMALL, 5000, 4, 384, 2 if bench.quick else 8), (LARGE, 1_000_000, 8, 2048, 0)]
    for budget, points, level, side, files in sizes[: 1 if bench.quick else None]:
        scan, dense = bench.scan(points), bench.input(inputs.write_dense, level, ".ply")
        yield f"Scan of {points:,} points", Case(scan, budget)
        yield f"Mesh of {20 * 4**level:,} triangles", Case(dense, budget)
        yield f"Quads, from {20 * 4**level:,} triangles", Case(dense, budget, quads=True)
        yield f"Mirror, from {points:,} points", Case(scan, budget, mirror="X")
        if _has_dino():
            picture = bench.input(inputs.write_picture, side, ".png")
            yield f"Picture, {side:,} pixels wide", Case(picture, budget)
        if files:  # The large batch has a section of its own.
            yield f"Batch of {files} scans", Case(bench.input(inputs.write_scans, files), budget)
    yield from ((path.name, Case(path)) for path in bench.files)


def _has_dino() -> bool:
    try:
        return bool(local_folder("dinov2"))
    except MeshFlowError as error:
        note(f"A picture is left out. {error}")
        return False


def _in_order(runs: list[list[str]]) -> list[str]:
    """Every stage once. One that only some runs have goes before the stage that followed it."""
    merged: list[str] = []
    for run in runs:
        place = len(merged)
        for stage in reversed(run):
            if stage not in merged:
                merged.insert(place, stage)
            place = merged.index(stage)
    return merged
