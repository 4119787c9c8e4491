"""Reports a run's figures on the terminal, and keeps them in log.jsonl."""

import json
import math
from collections import defaultdict

import torch
from torch import Tensor

from .checkpoint import Position
from .run import Run

LOG = "log.jsonl"


class Log:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._history: dict[str, list[Tensor]] = defaultdict(list)

    def add(self, figures: dict[str, Tensor]) -> None:
        """They stay on their device until `flush`, so that no step waits."""
        for name, value in figures.items():
            self._history[name].append(value.detach().float())

    def flush(self, at: Position) -> None:
        if self._history:
            history, self._history = self._history, defaultdict(list)
            means = {name: torch.stack(values).nanmean().item() for name, values in history.items()}
            self.write("training", at, means)

    def write(self, kind: str, at: Position, figures: dict[str, float]) -> None:
        if self._run.rank:
            return
        text = "  ".join(f"{name} {value:.4g}" for name, value in figures.items())
        done = min(1, at.seconds / self._run.seconds)
        self._run.report(f"{done:4.0%} {at.seconds:5.0f} s  step {at.step}  {kind}: {text}")
        values = {name: value if math.isfinite(value) else None for name, value in figures.items()}
        entry = {"kind": kind, "step": at.step, "seconds": round(at.seconds, 1), **values}
        with (self._run.folder / LOG).open("a") as log:
            print(json.dumps(entry), file=log)
