"""Shows that both of the paper's stages learn, by fitting a small model to a few dozen meshes.

python benchmarks/paper_learning.py DATA -o FOLDER [--vae-minutes M] [--flow-minutes M] [--jobs N]

Every figure is on the training meshes: it shows fitting, not generalising. The folder gets the
models, results.json and results.png. Run again on it, the command only measures.
"""

import argparse
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from meshflow_addon.engine.generate.device import choose_device, describe
from meshflow_addon.engine.generate.paper.config import VaeConfig
from meshflow_addon.engine.generate.paper.model import PaperModel
from meshflow_addon.engine.generate.paper.network import PaperNetwork
from meshflow_addon.engine.generate.proposal import NO_HINTS, Hints, Proposal
from meshflow_addon.engine.limits import RECOVERIES
from meshflow_addon.engine.pipeline import Engine
from meshflow_addon.engine.prepare.cloud import Cloud
from meshflow_addon.engine.progress import Progress
from meshflow_addon.engine.training.choices import CONDITIONS
from meshflow_addon.engine.training.library import read_library
from meshflow_addon.engine.training.paper.request import Request
from meshflow_addon.engine.training.paper.sizes import read_size
from meshflow_addon.engine.training.paper.start import PaperRun
from meshflow_addon.engine.training.paper.validation import (
    Result,
    draw,
    generated,
    means,
    reconstructed,
)
from meshflow_addon.engine.training.run import Run
from meshflow_addon.engine.training.scanner import sample_evenly
from meshflow_addon.engine.triangles import Triangles

MERGES = (1, 2, 4)
PICTURED = 10


class Misled(PaperModel):
    """The control. Its network sees another mesh's cloud, while recovery keeps the right one."""

    def __init__(self, network: PaperNetwork, other: Triangles) -> None:
        super().__init__(network)
        self.other = other

    def propose(
        self,
        cloud: Cloud,
        budget: int | None,
        rng: np.random.Generator,
        progress: Progress,
        hints: Hints = NO_HINTS,
    ) -> Proposal:
        points = cloud.from_source(sample_evenly(self.other, len(cloud.points), rng)[0])
        return super().propose(replace(cloud, points=points), budget, rng, progress, hints)


def choose_meshes(data: Path, count: int, config: VaeConfig) -> list[Triangles]:
    """At random, from the closed manifolds that fill a quarter to three quarters of the rows."""
    small = [
        mesh
        for mesh in read_library(data, lambda _: None)
        if 1 / 4 <= len(mesh.vertices) / config.rows <= 3 / 4
        and mesh.is_manifold()
        and 2 * len(edges := mesh.edges()) == mesh.faces.size
        and np.bincount(edges.ravel()).max() <= config.most_neighbours
    ]
    return [small[row] for row in np.random.default_rng(0).permutation(len(small))[:count]]


def fit(meshes: list[Triangles], options: argparse.Namespace, name: str, request: Request) -> None:
    is_vae = request.stage == "vae"
    minutes = options.vae_minutes if is_vae else options.flow_minutes
    torch.zeros(1, device=choose_device(options.device))  # Starting a GPU is not training time.
    with (options.output / f"{name}.txt").open("a", buffering=1) as log, redirect_stderr(log):
        run = Run.start(options.output / name, minutes, options.device)
        PaperRun(None if is_vae else options.output / "merge-1", request, run).train(meshes)


def measure(output: Path, truth: Triangles, other: Triangles) -> dict[str, Result]:
    results = {}
    for merge in MERGES:
        engine = Engine.load(output / f"merge-{merge}", "cpu")
        results[f"VAE, merge {merge}"] = reconstructed(engine, truth)
    for condition in CONDITIONS:
        engine = Engine.load(output / condition, "cpu")
        assert isinstance(engine.model, PaperModel)
        misled = Engine(Misled(engine.model.network, other), engine.device)
        for cloud, maker in (("own", engine), ("shuffled", misled)):
            for recovery in RECOVERIES:
                row = f"{condition}, {cloud} cloud, {recovery} recovery"
                results[row] = generated(maker, truth, recovery)
    return results


def steps(folder: Path) -> int:
    return int(json.loads((folder / "log.jsonl").read_text().splitlines()[-1])["step"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--size", default="tiny")
    parser.add_argument("--meshes", type=int, default=32)
    parser.add_argument("--vae-minutes", type=float, default=1, help="for each of three")
    parser.add_argument("--flow-minutes", type=float, default=2, help="for each of two")
    parser.add_argument("--jobs", type=int, default=1, help="processes at once")
    parser.add_argument("--device", default="auto", help="to train on; measuring is on the CPU")
    options, began = parser.parse_args(), time.monotonic()
    output = options.output
    output.mkdir(parents=True, exist_ok=True)
    meshes = choose_meshes(options.data, options.meshes, read_size(options.size).vae)

    vaes = {f"merge-{merge}": Request(options.size, merge, stage="vae") for merge in MERGES}
    flows = {name: Request(options.size, condition=name, stage="flow") for name in CONDITIONS}
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(options.jobs, context, torch.set_num_threads, (1,)) as pool:
        for stage in (vaes, flows):
            list(pool.map(partial(fit, meshes, options), stage, stage.values()))
            print(f"Trained {', '.join(stage)} after {time.monotonic() - began:.0f} s.", flush=True)
        found = list(pool.map(partial(measure, output), meshes, meshes[1:] + meshes[:1]))

    table = {row: [results[row] for results in found] for row in found[0]}
    counts = {name: steps(output / name / "vae") for name in vaes}
    counts |= {name: steps(output / name) for name in flows}
    device = describe(choose_device(options.device), torch.float32).rsplit(" (", 1)[0]
    print(f"{len(meshes)} meshes, on {device}. Steps: {counts}. Errors are in 1/1000 of the size.")
    for row, results in table.items():
        cells = (
            f"{name} {mean:.4g} (median {np.median([r.figures[name] for r in results]):.4g})"
            for name, mean in means(results).items()
        )
        print(f"{row:42}", *(f"{cell:38}" for cell in cells))
    figures = {row: [result.figures for result in results] for row, results in table.items()}
    (output / "results.json").write_text(json.dumps({"steps": counts, "figures": figures}))
    shown = [row for row in table if "shuffled" not in row]
    print(f"The picture's rows: the truth; {'; '.join(shown)}.")
    draw(output / "results.png", meshes[:PICTURED], [table[row] for row in shown])


if __name__ == "__main__":
    main()
