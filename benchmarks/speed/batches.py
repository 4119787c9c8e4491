"""How many meshes a second the command makes of a folder."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory

from . import inputs
from .bench import Bench, Case
from .tables import heading, note, row, table, target
from .ways import command_line

GPU_TARGET = 20  # Meshes a second


def batch(bench: Bench) -> None:
    count = 8 if bench.quick else 100 if bench.is_cuda else 32
    heading("A batch", f"`meshflow generate` on a folder of {count} scans, at 500 vertices.")
    case = Case(bench.input(inputs.write_scans, count))
    table("Jobs", "Seconds in all", "Until a model has loaded", "Meshes a second after that")
    for name, flags in (("`--jobs 1`", ["--jobs", "1"]), ("The default", [])):
        whole, loading = _time(bench, case, flags)
        row(name, whole, loading, rate := count / (whole - loading))
    if bench.is_cuda:
        target("On an H100", rate, GPU_TARGET, "meshes a second", is_floor=True)
    else:
        note(f"The target of {GPU_TARGET} meshes a second is for an H100: use `--device cuda`.")


def _time(bench: Bench, case: Case, flags: list[str]) -> tuple[float, float]:
    """The report first appears when a model has loaded."""
    with TemporaryDirectory(dir=bench.scratch) as folder, ThreadPoolExecutor(1) as thread:
        start = time.perf_counter()
        running = thread.submit(command_line, bench, case, *flags, folder=Path(folder))
        while not running.done() and not Path(folder, "meshflow-report.json").exists():
            wait([running], 0.01)
        loading = time.perf_counter() - start
        return running.result().seconds, loading
