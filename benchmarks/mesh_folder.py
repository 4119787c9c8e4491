"""Meshes a set of test shapes for scoring, and reports the times.

    python benchmarks/mesh_folder.py SET RESULTS [--method M] [--inputs truth]

SET holds clouds/NAME.ply, truth/NAME.ply, and budgets.tsv with a name and a vertex budget on
each line.
"""

import argparse
import statistics
import time
from pathlib import Path

from methods import METHODS

from meshflow_addon.engine import Engine, read_shape
from meshflow_addon.engine.files.write import write_mesh


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--method", choices=METHODS, default="meshflow")
    parser.add_argument("--inputs", choices=("clouds", "truth"), default="clouds")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    engine, seconds = Engine.load(options.model, options.device), []
    for line in (options.set / "budgets.tsv").read_text().splitlines():
        name, budget = line.split("\t")
        shape = read_shape(options.set / options.inputs / f"{name}.ply")
        start = time.perf_counter()
        vertices, faces = METHODS[options.method](engine, shape, int(budget), options.seed)
        seconds.append(time.perf_counter() - start)
        write_mesh(options.results / f"{name}.ply", vertices, faces)
        print(f"{name}: {len(vertices)} of {budget}, {seconds[-1]:.2f} s")
    mean, median = statistics.mean(seconds), statistics.median(seconds)
    print(f"{engine.device}: mean {mean:.2f} s, median {median:.2f} s, most {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
