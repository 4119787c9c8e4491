"""Sets up the training of one of the two networks for pictures, and runs it."""

from pathlib import Path

import torch

from ...generate.device import has_bf16
from ...generate.image.config import HeadConfig, SculptorConfig
from ...generate.image.folder import BUNDLED_IMAGE, has_sculptor, load_head, load_sculptor
from ...generate.vision import load_dino
from ..library import read_library
from ..loop import check_folder, train
from ..run import Run
from ..task import Task
from .head_task import HeadTask, new_head
from .sculptor_task import SculptorTask, new_sculptor
from .stock import stocked_shelf
from .studio import Studio

FRESH_RATE, TUNING_RATE = 0.9, 0.25


def train_image(data: Path, dino_folder: Path, network: str, start: Path | None, run: Run) -> None:
    """The other network is copied from `start`, or from the bundled model."""
    check_folder(run)
    precision = torch.bfloat16 if has_bf16(run.device) else torch.float32
    dino = load_dino(dino_folder, run.device, precision)
    torch.manual_seed(0)
    head = load_head(start or BUNDLED_IMAGE, dino)
    sculptor = load_sculptor(start, dino) if start and has_sculptor(start) else None
    library = read_library(data, run.report)
    shelf = stocked_shelf(library, run.seconds, run.rank, run.device)
    studio = Studio(shelf, dino, run.device, precision)
    task: Task
    if network == "head":
        head = head if start else new_head(HeadConfig(dino.width))
        sculptor = sculptor or load_sculptor(BUNDLED_IMAGE, dino)
        task = HeadTask(head, sculptor, studio, TUNING_RATE if start else FRESH_RATE)
    else:
        rate = TUNING_RATE if sculptor else FRESH_RATE
        sculptor = sculptor or new_sculptor(SculptorConfig(dino.width))
        task = SculptorTask(sculptor, head, studio, rate)
    drawn = len(shelf.counts) - len(library)
    run.report(f"Rendering {len(library):,} meshes and {drawn:,} built-in shapes.")
    train(task, run)
