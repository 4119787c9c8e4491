"""Meshes a set of test clouds for scoring, and reports the times.

    python benchmarks/mesh_folder.py SET RESULTS

SET holds clouds/NAME.ply, and budgets.tsv with a name and a vertex budget on each line.
"""

import argparse
import statistics
import time
from pathlib import Path

from meshflow_addon.engine import Engine, read_shape


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    engine, seconds = Engine.load(options.model, options.device), []
    for line in (options.set / "budgets.tsv").read_text().splitlines():
        name, budget = line.split("\t")
        shape = read_shape(options.set / "clouds" / f"{name}.ply")
        start = time.perf_counter()
        mesh = engine.generate(shape, vertices=int(budget), seed=options.seed)
        seconds.append(time.perf_counter() - start)
        mesh.save(options.results / f"{name}.ply")
        print(f"{name}: {len(mesh.vertices)} of {budget}, {seconds[-1]:.2f} s", *mesh.warnings)
    mean, median = statistics.mean(seconds), statistics.median(seconds)
    print(f"{engine.device}: mean {mean:.2f} s, median {median:.2f} s, most {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
