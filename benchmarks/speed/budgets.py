"""Time against the number of vertices."""

from . import inputs
from .bench import Bench, Case
from .plot import write_plot
from .processes import isolated
from .tables import heading, note, row, table, target
from .ways import library

BUDGETS = 250, 500, 1000, 2000, 4000, 8000
POINTS = 200_000
CPU_TARGETS, GPU_TARGETS = {2000: 3.0, 8000: 20.0}, {500: 0.15, 4000: 0.6}  # Seconds


def budgets(bench: Bench) -> None:
    heading("Budgets", f"The library, warm, from {POINTS:,} points in memory to a finished mesh.")
    cloud = bench.input(inputs.write_detailed_cloud, POINTS, ".ply")
    table("Budget", "Vertices made", "Seconds", "Milliseconds a vertex", "Peak, GB")
    seconds, curve = {}, []
    for budget in BUDGETS[: 2 if bench.quick else None]:
        timing = isolated(library, bench, Case(cloud, budget))
        seconds[budget] = took = timing.warm - timing.stages["Reading"] - timing.stages["Writing"]
        curve.append((timing.vertices, took))
        row(budget, timing.vertices, took, 1000 * took / timing.vertices, timing.gigabytes)

    targets, machine = (GPU_TARGETS, "an H100") if bench.is_cuda else (CPU_TARGETS, "two cores")
    for budget in sorted(targets.keys() & seconds.keys()):
        target(f"{budget:,} vertices, for {machine}", seconds[budget], targets[budget])
    if not bench.is_cuda:
        limits = " and ".join(f"{limit} s at {budget:,}" for budget, limit in GPU_TARGETS.items())
        note(f"The targets of {limits} vertices are for an H100: use `--device cuda`.")
    if bench.output != bench.scratch:
        write_plot(path := bench.output / "time-by-vertices.svg", curve)
        note(f"![Time against vertices]({path})")
