"""Runs an anchored network: slots, then the flow, then the decoder."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from ...errors import MeshFlowError
from ...geometry import Floats, Indices, unit
from ...prepare.cloud import Cloud
from ...progress import Progress
from ..flow import integrate
from ..proposal import PARTNERS, Proposal
from ..weights import load_weights
from .config import AnchoredConfig
from .network import AnchoredNetwork
from .slots import place_slots
from .vae import latent_offsets

OFFSET_DOUBT = 0.06  # The flow's typical error in a vertex's position.
SAME_CORNER = 0.08  # Slots whose vertices are closer than this have chosen the same one.


class AnchoredModel:
    def __init__(self, config: AnchoredConfig, network: AnchoredNetwork) -> None:
        self.config, self.network = config, network
        self.usual_vertices = config.most_vertices
        self.device = next(network.parameters()).device

    @classmethod
    def load(cls, sizes: Any, weights: Path, device: torch.device, precision: torch.dtype) -> Self:
        config = AnchoredConfig.parse(sizes)
        with torch.device("meta"):  # Skips initialising weights that are about to be replaced.
            network = AnchoredNetwork(config)
        load_weights(network, weights)
        network.place(device, precision)
        return cls(config, network)

    def cloud_size(self, budget: int | None) -> tuple[int, int]:
        return self._slot_count(budget), self.config.points_per_slot

    def _slot_count(self, budget: int | None) -> int:
        """Never a larger share of vertices among the slots than in training."""
        scale = max(1, (budget or 0) / self.config.most_vertices)
        return math.ceil(scale * self.config.slots)

    @torch.inference_mode()
    def propose(
        self, cloud: Cloud, budget: int | None, rng: np.random.Generator, progress: Progress
    ) -> Proposal:
        progress(0, "Placing slots")
        slots = place_slots(cloud, self._slot_count(budget), self.config)
        anchor_points = cloud.points[slots.anchors]
        centre = (anchor_points.min(axis=0) + anchor_points.max(axis=0)) / 2
        normals = np.zeros_like(cloud.points) if cloud.normals is None else cloud.normals
        patches = self._batch(np.hstack([cloud.points - centre, normals])[slots.patches])
        anchors = self._batch(anchor_points - centre)
        context = self.network.cloud_encoder(patches, anchors)

        stages = self.config.steps + 2
        progress(1 / stages, "Generating vertices")
        # Drawn on the host: one seed means one noise on every device, and no global state is used.
        noise = self._batch(rng.standard_normal((len(slots.anchors), self.config.latent_width)))
        latents = self.sample(
            noise,
            context,
            anchors,
            budget,
            lambda step: progress((1 + step) / stages, "Generating vertices"),
        )

        positions = anchors + latent_offsets(latents)
        used = torch.from_numpy(_used_slots(_array(positions), _array(latents[..., 3])))
        latents[..., 3] = -1
        latents[:, used, 3] = 1
        vae = self.network.vae
        decoded = vae.decoder(latents, context, anchors, anchors.new_full((1,), OFFSET_DOUBT))
        logits = vae.edge_head(decoded.features[:, used], positions[:, used])
        best = [rows.topk(min(PARTNERS + 1, len(used))) for rows in logits]  # One is itself.
        if cloud.normals is None:
            nearest_anchor = KDTree(anchor_points).query(cloud.points, workers=-1)[1]
            normals = unit(_array(decoded.anchor_normals))[nearest_anchor]
        return Proposal(
            vertices=_array(decoded.vertices[:, used]) + centre,
            vertex_normals=unit(_array(decoded.vertex_normals[:, used])),
            partners=torch.cat([rows.indices for rows in best], 1)[0].cpu().numpy(),
            edge_logits=_array(torch.cat([rows.values for rows in best], 1)),
            cloud_normals=normals,
        )

    def sample(
        self,
        noise: Tensor,
        context: Tensor,
        anchors: Tensor,
        budget: int | None,
        after_step: Callable[[int], None],
    ) -> Tensor:
        """The sampling loop. Nothing in it copies data to or from the device."""
        count = noise.new_full((len(noise),), budget or 0)

        def velocity(latents: Tensor, time: float) -> Tensor:
            return self.network.flow(latents, torch.full_like(count, time), context, anchors, count)

        times = np.linspace(1, 0, self.config.steps + 1).tolist()
        return integrate(velocity, noise, times, after_step)

    def _batch(self, array: Floats) -> Tensor:
        return torch.from_numpy(array.astype(np.float32))[None].to(self.device)


def _array(batch: Tensor) -> Floats:
    return batch[0].cpu().numpy().astype(np.float64)


def _used_slots(positions: Floats, mask: Floats) -> Indices:
    """The slots that hold a vertex, less those that repeat another's."""
    if not np.isfinite(positions).all():
        raise MeshFlowError("The model's output is not finite, so its weights may be damaged.")
    used = np.flatnonzero(mask > 0)
    keep = np.ones(len(used), bool)
    for first, second in sorted(KDTree(positions[used]).query_pairs(SAME_CORNER)):
        keep[second] &= ~keep[first]
    return used[keep]
