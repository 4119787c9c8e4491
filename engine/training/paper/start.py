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
from ..checkpoint import CHECKPOINT
from ..library import hold_out
from ..log import LOG
from ..loop import train
from ..run import Run
from ..subject import Triangles
from .request import Request, has_learned_flow, starting_network
from .tasks import FINE_TUNING_RATE, FlowStage, VaeStage

VAE_FOLDER, VAE_SHARE = "vae", 0.35


def train_paper(meshes: list[Triangles], start: Path | None, request: Request, run: Run) -> None:
    """The first stage's run is kept in a subfolder, and is final once the second has begun."""
    first, stage = run.folder / VAE_FOLDER, request.stage or "both"
    has_flow_begun = (run.folder / CHECKPOINT).exists()
    if stage == "vae" and has_flow_begun:
        raise MeshFlowError(f"The flow in {str(run.folder)!r} needs its VAE to stay as it is.")
    own = [folder for folder in (run.folder, first) if (folder / "config.json").exists()]
    origin = own[0] if own else start
    if origin is None and stage == "flow":
        raise MeshFlowError("--stage flow needs a VAE: train that first, or give one with --from.")
    if own and not has_flow_begun:
        origin = own[-1]
    earlier = None if origin is None else _load(origin)
    config = request.config(earlier and earlier.config)
    network = starting_network(config, earlier).to(run.device)
    card = _card(origin, is_own=bool(own))
    if card.notice:
        run.report(f"{card.notice}. The same holds for the model that is trained from it.")
    library = hold_out(_fitting(meshes, config.vae, run))
    run.folder.mkdir(parents=True, exist_ok=True)
    (run.folder / LOG).touch()

    vae_seconds = run.seconds * {"both": VAE_SHARE, "vae": 1, "flow": 0}[stage]
    flow_run = replace(run, seconds=run.seconds - vae_seconds)
    if vae_seconds and not has_flow_begun:
        run.report("Stage 1 of 2: the VAE.")
        vae = VaeStage(network, network.vae, config.vae.decoder_width, card, library, run)
        vae.rate *= 1 if start is None else FINE_TUNING_RATE
        train(vae, _Opening(**vars(replace(run, folder=first, seconds=vae_seconds))))
        if run.rank == 0:
            vae.save(run.folder)
        # The flow learns the latents of the VAE as it was saved, as a resumed run would.
        network.vae.load_state_dict(_load(first).vae.state_dict())
        flow_run = replace(flow_run, began=time.monotonic())
    if stage == "vae":
        run.end()
        return

    run.report("Stage 2 of 2: the flow.")
    parts = torch.nn.ModuleDict({k: v for k, v in network.named_children() if k != "vae"})
    flow = FlowStage(network, parts, config.dit.width, card, library, run)
    if not has_learned_flow(network):
        flow.measure_latents()
    elif start is not None and has_learned_flow(_load(start) if own else network):
        flow.rate *= FINE_TUNING_RATE
    train(flow, flow_run)


class _Opening(Run):
    """A run that another follows, so its ranks meet at the end but stay joined."""

    def end(self) -> None:
        self.agree(0)


def _load(folder: Path) -> PaperNetwork:
    model = load_model(folder, torch.device("cpu"), torch.float32)
    if not isinstance(model, PaperModel):
        raise MeshFlowError(f"The model in {str(folder)!r} is not of the paper's family.")
    return model.network


def _card(origin: Path | None, is_own: bool) -> Card:
    if origin is None:
        return Card("paper", "", "")
    card = read_card(origin)
    return card if is_own or not card.name else replace(card, name=f"{card.name}, fine-tuned")


def _fitting(meshes: list[Triangles], config: VaeConfig, run: Run) -> list[Triangles]:
    small = [mesh for mesh in meshes if len(mesh.vertices) <= config.rows]
    kept = [m for m in small if np.bincount(m.edges().ravel()).max() <= config.most_neighbours]
    limits = f"{config.rows:,} vertices", f"{config.most_neighbours} edges at a vertex"
    if not kept:
        raise MeshFlowError(f"No mesh fits this size, which takes {' and '.join(limits)}.")
    for count, limit in zip(
        (len(meshes) - len(small), len(small) - len(kept)), limits, strict=True
    ):
        if count:
            run.report(f"Skipped {count:,} of the meshes: this size takes up to {limit}.")
    return kept
