"""Trains a task until its time is up."""

import time

import numpy as np
import torch

from ..errors import MeshFlowError
from .checkpoint import CHECKPOINT, Position, load_checkpoint, save_checkpoint
from .log import LOG, Log
from .optimiser import Optimiser
from .run import Run
from .task import Task

WARM_UP_STEPS = 100
STEADY, LAST_RATE = 0.3, 0.01  # The rate holds for this share of a run, then falls to the other.
LOG_SECONDS, CHECKPOINT_SECONDS = 20, 120
FEWEST_CHECKPOINTS, VALIDATIONS = 10, 4


def check_folder(run: Run) -> None:
    """Only an empty folder or an earlier run's is written to, so that no model is lost."""
    folder = run.folder
    is_ours = (folder / CHECKPOINT).exists() or (folder / LOG).exists()
    if folder.exists() and not is_ours and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise MeshFlowError(f"{str(folder)!r} holds other files. Choose a new or empty folder.")


def train(task: Task, run: Run) -> None:
    check_folder(run)
    optimiser, log = Optimiser(task.network), Log(run)
    at = start = load_checkpoint(run.folder, task.network, optimiser)
    if run.agree(start.step) != start.step:
        raise MeshFlowError("The ranks found different checkpoints: they must share one folder.")
    if start.step:
        run.report(f"Resuming at step {start.step}, after {start.seconds:.0f} s.")
    run.folder.mkdir(parents=True, exist_ok=True)
    (run.folder / LOG).touch()
    run.share(list(task.network.state_dict().values()))
    if run.device.type == "cuda":
        task.compile()
    rng = np.random.default_rng([run.rank, start.step])
    torch.manual_seed(rng.integers(2**63))

    while at.seconds < run.seconds:
        before, done = at, at.seconds / run.seconds
        with torch.autocast("cuda", torch.bfloat16, enabled=run.device.type == "cuda"):
            losses = task.losses(rng, done)
        losses["loss"].backward()
        run.average(optimiser.gradients())
        log.add({**losses, "gradient": optimiser.step(task.rate * _rate(at.step, done))})
        at = Position(at.step + 1, run.agree(start.seconds + time.monotonic() - run.began))
        _keep_records(task, optimiser, run, log, before, at)
    if at == start:
        run.report("Its time is already used up. Give it more --minutes to go on.")
        if run.rank == 0:
            task.save(run.folder)
    run.end()


def _rate(step: int, done: float) -> float:
    return min(1, (step + 1) / WARM_UP_STEPS) * float(np.interp(done, [STEADY, 1], [1, LAST_RATE]))


def _keep_records(
    task: Task, optimiser: Optimiser, run: Run, log: Log, before: Position, at: Position
) -> None:
    def is_due(seconds: float) -> bool:
        return at.seconds >= run.seconds or at.seconds // seconds > before.seconds // seconds

    if is_due(min(LOG_SECONDS, run.seconds / FEWEST_CHECKPOINTS)):
        log.flush(at)
    if run.rank:
        return
    if is_due(min(CHECKPOINT_SECONDS, run.seconds / FEWEST_CHECKPOINTS)):
        save_checkpoint(run.folder, task.network, optimiser, at)
        task.save(run.folder)
    if is_due(run.seconds / VALIDATIONS):
        # Compiling again for other sizes would take longer than it saves.
        with torch.no_grad(), torch.compiler.set_stance("force_eager"):
            figures = task.validate(run.folder / f"validation-{at.step:06}.png")
        log.write("validation", at, figures)
