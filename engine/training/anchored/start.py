"""Trains an anchored model, from new weights or from another's."""

from contextlib import closing

import torch

from ...generate.anchored.model import AnchoredModel
from ...generate.folder import BUNDLED, load_model
from ...triangles import Triangles
from ..library import hold_out
from ..loop import train
from ..run import Run
from .fresh import fresh_network
from .task import AnchoredTask


def train_anchored(
    meshes: list[Triangles], start: AnchoredModel | None, procedural_share: float, run: Run
) -> None:
    model = start
    if model is None:
        bundled = load_model(BUNDLED, torch.device("cpu"), torch.float32)
        assert isinstance(bundled, AnchoredModel)
        model = AnchoredModel(bundled.config, fresh_network(bundled.config).to(run.device))
    task = AnchoredTask(model, start is not None, *hold_out(meshes), procedural_share, run)
    with closing(task):
        train(task, run)
