"""Times a case through the library, the Blender operator and the command line."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from .bench import Bench, Case
from .processes import MESHFLOW, Cost, peak_gigabytes, run_python

PATIENCE = 5  # Seconds of warm runs, after which no more are begun


class Timing(NamedTuple):
    first: float  # With importing the engine and loading the model
    warm: float  # The median of the later runs, each with a seed of its own
    gigabytes: float
    stages: dict[str, float]  # Seconds in a mean warm run
    vertices: int  # In the last mesh


class Stopwatch:
    """A progress callback that adds up the time under each stage's name."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._stage, self._since = "", 0.0

    def __call__(self, done: float, stage: str) -> None:
        now = time.perf_counter()
        if self._stage:
            self.seconds[self._stage] += now - self._since
        self._stage, self._since = stage, now


def describe_device(device: str) -> str:
    import torch

    from meshflow_addon.engine import Engine, MeshFlowError

    try:
        return f"{Engine.load(device=device).device}, PyTorch {torch.__version__}"
    except MeshFlowError as error:
        raise SystemExit(str(error)) from None


def library(bench: Bench, case: Case) -> Timing:
    """From file to file. A batch is a plain loop."""
    start, watch = time.perf_counter(), Stopwatch()
    from meshflow_addon.engine import Engine, read_shape

    engine = Engine.load(device=bench.device)

    def run(seed: int) -> int:
        for path in case.files:
            watch(0, "Reading")
            mesh = engine.generate(
                read_shape(path),
                vertices=case.vertices,
                quads=case.quads,
                mirror=case.mirror,
                seed=seed,
                progress=watch,
            )
            watch(1, "Writing")
            mesh.save(bench.scratch / "library.glb")
            watch(1, "")
        return len(mesh.vertices)

    return _repeat(run, start, bench.repeats, watch)


def operator(bench: Bench, case: Case) -> Timing:
    """From object to object. A batch is a selection of several."""
    import bpy

    import meshflow_addon

    from .scene import add_file

    bpy.ops.wm.read_homefile(use_empty=True)
    meshflow_addon.register()
    sources = [add_file(path) for path in case.files]
    settings = {"quads": case.quads, "mirror": case.mirror or "NONE"}
    settings["device"] = bench.device.partition(":")[0].upper()

    def click(seed: int) -> int:
        for item in bpy.context.scene.objects:
            item.select_set(item in sources)
        bpy.ops.meshflow.generate(vertices=case.vertices, seed=seed, **settings)
        return len(bpy.context.active_object.data.vertices)

    try:
        return _repeat(click, time.perf_counter(), bench.repeats, Stopwatch())
    finally:
        meshflow_addon.unregister()


def command_line(bench: Bench, case: Case, *flags: object, folder: Path | None = None) -> Cost:
    with TemporaryDirectory(dir=bench.scratch) as new:
        output = (folder or Path(new)) / ("" if case.path.is_dir() else "command.glb")
        flags += "--vertices", case.vertices, "--device", bench.device, *["--quads"] * case.quads
        flags += ("--mirror", case.mirror) if case.mirror else ()
        return run_python(*MESHFLOW, "generate", case.path, "-o", output, *flags)


def _repeat(run: Callable[[int], int], start: float, repeats: int, watch: Stopwatch) -> Timing:
    run(repeats)
    first = time.perf_counter() - start
    watch.seconds.clear()
    warm: list[float] = []
    while len(warm) < repeats and sum(warm) < PATIENCE:
        start = time.perf_counter()
        vertices = run(len(warm))
        warm.append(time.perf_counter() - start)
    stages = {name: total / len(warm) for name, total in watch.seconds.items() if name != "Done"}
    return Timing(first, statistics.median(warm), peak_gigabytes(), stages, vertices)
