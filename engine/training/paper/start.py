"""Trains a paper model. Each stage is a run of its own, with its own optimiser and schedule."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ...errors import MeshFlowError
from ...generate.card import Card, read_card
from ...generate.folder import load_model
from ...generate.paper.config import VaeConfig
from ...generate.paper.model import PaperModel
from ...generate.paper.network import PaperNetwork
from ...triangles import Triangles
from ..checkpoint import CHECKPOINT
from ..library import Report, hold_out
from ..log import LOG
from ..loop import train
from ..run import Run
from .request import Request, has_learned_flow, starting_network
from .tasks import FlowStage, Library, VaeStage

VAE_FOLDER = "vae"
VAE_SHARES = {"both": 0.35, "vae": 1, "flow": 0}  # Of the time
FINE_TUNING_RATE = 0.2


class PaperRun:
    """The first stage's run is kept in a subfolder, and is final once the second has begun."""

    def __init__(self, start: Path | None, request: Request, run: Run) -> None:
        self._run, self._stage = run, request.stage or "both"
        self._has_flow_begun = (run.folder / CHECKPOINT).exists()
        if self._stage == "vae" and self._has_flow_begun:
            raise MeshFlowError(
                f"The flow in {str(run.folder)!r} needs its VAE to stay as it is. "
                "Choose another output folder, and give this one to --from."
            )
        own = run.folder if self._has_flow_begun else run.folder / VAE_FOLDER
        origin = own if (own / "config.json").exists() else start
        if origin is None and self._stage == "flow":
            raise MeshFlowError("--stage flow needs a VAE: train that first, or give --from.")

        earlier = None if origin is None else _load(origin)
        config = request.config(None if earlier is None else earlier.config)
        given = None if start is None else earlier if origin == start else _load(start)
        self._tunes_vae = given is not None
        self._tunes_flow = given is not None and has_learned_flow(given, config)
        self._network = starting_network(config, earlier).to(run.device)
        self._card = Card("paper", "", "") if origin is None else read_card(origin)
        if origin != own and self._card.name:
            self._card = replace(self._card, name=f"{self._card.name}, fine-tuned")

    def train(self, meshes: list[Triangles]) -> None:
        run = self._run
        if self._card.notice:
            run.report(f"{self._card.notice}. That holds for the new model too.")
        library = hold_out(fitting(meshes, self._network.config.vae, run.report))
        run.folder.mkdir(parents=True, exist_ok=True)
        (run.folder / LOG).touch()  # Marks the folder as a run's.
        seconds, began = run.seconds * VAE_SHARES[self._stage], run.began
        if seconds and not self._has_flow_begun:
            self._train_vae(library, replace(run, folder=run.folder / VAE_FOLDER, seconds=seconds))
            began = time.monotonic()
        if self._stage == "vae":
            run.report("To generate with this VAE, train the flow on it: --stage flow.")
            run.end()
        else:
            self._train_flow(library, replace(run, seconds=run.seconds - seconds, began=began))

    def _train_vae(self, library: Library, run: Run) -> None:
        run.report("Stage 1 of 2: the VAE.")
        network = self._network
        stage = VaeStage(network, network.vae, self._card, library, run)
        stage.rate *= FINE_TUNING_RATE if self._tunes_vae else 1
        train(stage, _Opening(**vars(run)))
        if run.rank == 0:
            stage.save(self._run.folder)
        # The flow learns the latents of the VAE as it was rounded and saved, as when it resumes.
        network.vae.load_state_dict(_load(run.folder).vae.state_dict())

    def _train_flow(self, library: Library, run: Run) -> None:
        run.report("Stage 2 of 2: the flow.")
        network = self._network
        parts = {name: part for name, part in network.named_children() if name != "vae"}
        stage = FlowStage(network, torch.nn.ModuleDict(parts), self._card, library, run)
        stage.rate *= FINE_TUNING_RATE if self._tunes_flow else 1
        if not has_learned_flow(network, network.config):
            stage.measure_latents()
        train(stage, run)


def fitting(meshes: list[Triangles], config: VaeConfig, report: Report) -> list[Triangles]:
    small = [mesh for mesh in meshes if len(mesh.vertices) <= config.rows]
    kept = [m for m in small if np.bincount(m.edges().ravel()).max() <= config.most_neighbours]
    skipped = {
        f"{config.rows:,} vertices": len(meshes) - len(small),
        f"{config.most_neighbours} edges at a vertex": len(small) - len(kept),
    }
    if not kept:
        raise MeshFlowError(f"No mesh fits this size, which takes up to {' and '.join(skipped)}.")
    for limit, count in skipped.items():
        if count:
            report(f"Skipped {count:,} of the meshes: this size takes up to {limit}.")
    return kept


class _Opening(Run):
    """A run that another follows, so its ranks wait for the first at the end, but stay joined."""

    def end(self) -> None:
        self.agree(0)


def _load(folder: Path) -> PaperNetwork:
    model = load_model(folder, torch.device("cpu"), torch.float32)
    assert isinstance(model, PaperModel)
    return model.network
