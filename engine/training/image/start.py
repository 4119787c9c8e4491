"""Sets up the image head's training, and runs it."""

from pathlib import Path

import torch

from ...generate.device import has_bf16
from ...generate.image.config import HeadConfig
from ...generate.image.folder import load_head
from ...generate.vision import load_dino
from ..library import read_library
from ..loop import check_folder, train
from ..run import Run
from .stock import stocked_shelf
from .task import ImageTask, new_head

FRESH_RATE, TUNING_RATE = 0.8, 0.25


def train_image(data: Path, dino_folder: Path, start: Path | None, run: Run) -> None:
    check_folder(run)
    precision = torch.bfloat16 if has_bf16(run.device) else torch.float32
    dino = load_dino(dino_folder, run.device, precision)
    torch.manual_seed(0)
    head = new_head(HeadConfig(dino.width)) if start is None else load_head(start, dino)
    library = read_library(data, run.report)
    shelf = stocked_shelf(library, run.seconds, run.rank, run.device)
    drawn = len(shelf.counts) - len(library)
    run.report(f"Rendering {len(library):,} meshes and {drawn:,} built-in shapes.")
    train(ImageTask(head, dino, shelf, FRESH_RATE if start is None else TUNING_RATE), run)
