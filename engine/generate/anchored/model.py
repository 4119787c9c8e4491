"""Runs an anchored network: slots, then the flow, then the decoder."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from ...errors import MeshFlowError
from ...geometry import Floats, Indices, unique_edges, unit
from ...limits import MAX_VERTICES
from ...prepare.cloud import Cloud, prepare_cloud
from ...progress import Progress
from ...recover.paper_rule import paper_faces
from ...shape import Shape
from ..edges import best_partners, positive_pairs
from ..flow import integrate
from ..proposal import NO_HINTS, NOT_FINITE, PARTNERS, Decoding, Hints, Proposal
from ..weights import load_weights
from .config import AnchoredConfig
from .network import AnchoredNetwork
from .slots import Slots, assign_slots, place_slots
from .vae import latent_offsets

OFFSET_DOUBT = 0.06  # The flow's typical error in a vertex's position.
SAME_CORNER = 0.08  # Slots whose vertices are closer than this have chosen the same one.


class AnchoredModel:
    takes_budget = True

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
        self,
        cloud: Cloud,
        budget: int | None,
        rng: np.random.Generator,
        progress: Progress,
        hints: Hints = NO_HINTS,
    ) -> Proposal:
        if hints.picture is not None:
            raise MeshFlowError("This model takes no reference image. Meta's published ones do.")
        progress(0, "Placing slots")
        slots = place_slots(cloud, self._slot_count(budget), self.config)
        centre, anchors, context = self._read(cloud, slots)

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
        doubt = anchors.new_full((1,), OFFSET_DOUBT)
        decoded = self.network.vae.decoder(latents, context, anchors, doubt)
        ends = decoded.features[:, used], positions[:, used]
        partners, logits = best_partners(self._scores(*ends), PARTNERS + 1)
        vertices = _array(decoded.vertices[:, used]) + centre
        facing = unit(_array(decoded.vertex_normals[:, used]))
        if (normals := cloud.normals) is None:
            nearest_anchor = KDTree(cloud.points[slots.anchors]).query(cloud.points, workers=-1)[1]
            normals = unit(_array(decoded.anchor_normals))[nearest_anchor]
        return Proposal(
            vertices=vertices,
            vertex_normals=facing,
            partners=partners,
            edge_logits=logits,
            cloud_normals=normals,
            paper_faces=lambda: paper_faces(vertices, facing, positive_pairs(self._scores(*ends))),
        )

    @torch.inference_mode()
    def reconstruct(
        self, vertices: Floats, faces: Indices, up: str, rng: np.random.Generator
    ) -> Decoding:
        if (count := len(vertices)) > MAX_VERTICES:
            raise MeshFlowError(
                f"The mesh has {count:,} vertices, and this VAE takes {MAX_VERTICES:,}."
            )
        cloud = prepare_cloud(Shape(vertices, faces=faces), *self.cloud_size(count), rng)
        slots = place_slots(cloud, self._slot_count(count), self.config)
        vertices = cloud.from_source(vertices)
        order = assign_slots(cloud.points[slots.anchors], vertices)
        centre, anchors, context = self._read(cloud, Slots(*(part[order] for part in slots)))
        positions = self._batch(vertices - centre)
        edges = torch.from_numpy(unique_edges(faces))[None].to(self.device)
        latents = self.network.vae.encode(positions, edges, anchors)
        decoded = self.network.vae.decoder(latents, context, anchors, anchors.new_zeros(1))
        return Decoding(
            cloud.to_source(_array(decoded.vertices[:, :count]) + centre),
            _array(decoded.vertex_normals[:, :count]),
            positive_pairs(self._scores(decoded.features[:, :count], positions)),
        )

    def _read(self, cloud: Cloud, slots: Slots) -> tuple[Floats, Tensor, Tensor]:
        """The anchors' centre, the anchors as measured from it, and what each one sees."""
        anchor_points = cloud.points[slots.anchors]
        centre = (anchor_points.min(axis=0) + anchor_points.max(axis=0)) / 2
        normals = np.zeros_like(cloud.points) if cloud.normals is None else cloud.normals
        patches = self._batch(np.hstack([cloud.points - centre, normals])[slots.patches])
        anchors = self._batch(anchor_points - centre)
        return centre, anchors, self.network.cloud_encoder(patches, anchors)

    def _scores(self, features: Tensor, positions: Tensor) -> Iterator[Tensor]:
        return (rows[0] for rows in self.network.vae.edge_head(features, positions))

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
        raise MeshFlowError(NOT_FINITE)
    used = np.flatnonzero(mask > 0)
    keep = np.ones(len(used), bool)
    for first, second in sorted(KDTree(positions[used]).query_pairs(SAME_CORNER)):
        keep[second] &= ~keep[first]
    return used[keep]
