"""The costs beside meshing: starting up, and reading a huge file."""

import statistics
import subprocess
import sys
from functools import partial
from importlib.util import find_spec

from .bench import Bench, Case
from .processes import MESHFLOW, isolated, middle, run_python
from .tables import heading, note, row, table, target
from .ways import command_line, library

ENABLE = """
import time, bpy
start = time.perf_counter()
import meshflow_addon
meshflow_addon.register()
print("Seconds", time.perf_counter() - start)
"""


def huge(bench: Bench) -> None:
    heading("A huge cloud", "The whole command at 500 vertices, on a binary PLY in the disk cache.")
    table("Points", "Seconds", "Peak, GB")
    costs = []
    for points in (100_000, 200_000 if bench.quick else 10_000_000):
        costs.append(middle(partial(command_line, bench, Case(bench.scan(points))), bench.repeats))
        row(f"{points:,}", *costs[-1])
    target("More time", costs[1].seconds - costs[0].seconds, 3)
    target("More memory", costs[1].gigabytes - costs[0].gigabytes, 2, "GB")


def cold(bench: Bench) -> None:
    heading("A cold command", "A scan at 500 vertices, to GLB. Processes are timed to their exit.")
    case = Case(bench.scan())
    warm = isolated(library, bench, case).warm
    torch = middle(partial(run_python, "-c", "import torch"), bench.repeats).seconds
    # With the seeds of the warm runs, as some need a second attempt.
    costs = [command_line(bench, case, "--seed", seed) for seed in range(bench.repeats)]
    command = statistics.median(cost.seconds for cost in costs)
    table("What", "Seconds")
    row("`meshflow generate`", command)
    row('`python -c "import torch"`', torch)
    row("A warm run", warm)
    target("The command, less the other two", command - torch - warm, 1)


def enable(bench: Bench) -> None:
    heading("Starting", "Each in a new process, with the bytecode already compiled.")
    helping = middle(partial(run_python, *MESHFLOW, "--help"), 1 + 2 * bench.repeats)
    target("`meshflow --help`", helping.seconds, 0.3)
    if not find_spec("bpy"):
        note("Enabling the add-on needs bpy.")
        return
    seconds = [_seconds_to_enable() for _ in range(1 + bench.repeats)][1:]
    target("Enabling the add-on", statistics.median(seconds), 0.1)


def _seconds_to_enable() -> float:
    words = subprocess.check_output([sys.executable, "-c", ENABLE], text=True).split()
    return float(words[words.index("Seconds") + 1])
