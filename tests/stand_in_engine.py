"""An instant engine for testing batches. As a script, it is `meshflow` with that engine."""

import os
import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from meshflow_addon.engine.cli import main

PIPELINE = "meshflow_addon.engine.pipeline"


class Triangle:
    """Its file holds the source's first coordinate and the budget."""

    vertices, faces, polygons = np.eye(3), [[0, 1, 2]], [[0, 1, 2]]
    error, coverage, warnings = np.float32(0.5), 1.0, ("It is rough.",)

    def __init__(self, source, budget):
        self.mark = int(source.points[0, 0]) if hasattr(source, "points") else "picture"
        self.budget = budget

    def save(self, path):
        Path(path).parent.mkdir(exist_ok=True)
        with Path(path).open("w") as file:
            print(self.mark, end=" ", file=file, flush=True)
            if os.environ.get("KILLED_AT") == str(self.mark):
                os.kill(os.getpid(), signal.SIGKILL)
            print(self.budget, end="", file=file)


class Engine:
    card, loads = None, 0

    def __init__(self):
        self.device = f"rank {os.environ.get('RANK')}"

    @classmethod
    def load(cls, folder, device, image_model, dino):
        cls.image_model = image_model
        cls.loads += 1
        return cls()

    def generate(self, source, vertices, **_):
        time.sleep(0.7 * (os.environ.get("RANK") == "1"))
        return Triangle(source, vertices)

    def generate_levels(self, source, vertices, **_):
        return [Triangle(source, budget) for budget in vertices]


if __name__ == "__main__":
    sys.modules[PIPELINE] = SimpleNamespace(Engine=Engine)
    sys.exit(main())
