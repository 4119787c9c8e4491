"""Times MeshFlow through every interface, beside its targets and the classical pipelines.

Inputs are made from the seed. Each measurement has a process of its own.
"""

import argparse
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from meshflow_addon.engine.batch.jobs import cores

from . import batches, budgets, features, peers, startup
from .bench import Bench
from .processes import isolated
from .ways import describe_device

SECTIONS = {
    "scans": peers.scans,
    "dense": peers.dense,
    "budgets": budgets.budgets,
    "batch": batches.batch,
    "huge": startup.huge,
    "cold": startup.cold,
    "enable": startup.enable,
    "features": features.features,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--device", default="cpu", help="cuda has targets of its own (default: cpu)")
    add("--seed", type=int, default=0, help="of the inputs")
    add("--scans", type=Path, metavar="SET", help="clouds/, truth/ and budgets.tsv, for scans")
    add("--dense", type=Path, metavar="SET", help="truth/ and budgets.tsv, for dense")
    add("--files", type=Path, nargs="+", default=[], metavar="FILE", help="more rows for features")
    add("--output", type=Path, metavar="FOLDER", help="keeps each method's meshes, and the plot")
    add("--quick", action="store_true", help="only a few small cases, to try the command")
    options = vars(parser.parse_args())
    names = options.pop("sections") or list(SECTIONS)
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}")

    # An installed program has its bytecode, and the first process here writes ours.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    with TemporaryDirectory() as scratch:
        options["output"] = options["output"] or Path(scratch)
        bench = Bench(Path(scratch), **options)
        print(f"{isolated(describe_device, bench.device)}. Cores: {cores()}.", flush=True)
        for name in names:
            SECTIONS[name](bench)
    print(f"\nThis took {(time.perf_counter() - start) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
