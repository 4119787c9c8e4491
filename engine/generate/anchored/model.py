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
from ...geometry import Floats, Indices, unique_edges, unit
from ...limits import MAX_VERTICES
from ...prepare.cloud import Cloud, prepare_cloud
from ...prepare.neighbours import nearest
from ...progress import Progress
from ...recover.paper_rule import paper_faces
from ...shape import Shape
from ..flow import integrate
from ..proposal import NO_HINTS, NOT_FINITE, Decoding, Hints, Proposal
from ..weights import load_weights
from .config import AnchoredConfig
from .network import AnchoredNetwork
from .pairs import Pairs
from .slots import Slots, assign_slots, place_slots, view_from
from .vae import latent_offsets

OFFSET_DOUBT = 0.06  # The flow's typical error in a vertex's position.
CROWDED = 0.35  # With this share of vertices, slots need every step to agree on who takes which.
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
        """A cell for each slot, and never a larger share of vertices than in training."""
        scale = max(1, (budget or 0) / self.config.most_vertices)
        return math.ceil(scale * self.config.slots), self.config.points_per_slot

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
        slots = place_slots(cloud, self.config)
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
        pairs = Pairs(self.network.vae.edge_head, decoded.features[:, used], positions[:, used])
        partners, logits = pairs.best()
        vertices = _array(decoded.vertices[:, used]) + centre
        facing = unit(_array(decoded.vertex_normals[:, used]))
        if (normals := cloud.normals) is None:
            nearest_anchor = nearest(cloud.points[slots.anchors], 1, of=cloud.points)[1][:, 0]
            normals = unit(_array(decoded.anchor_normals))[nearest_anchor]
        return Proposal(
            vertices=vertices,
            vertex_normals=facing,
            partners=partners,
            edge_logits=logits,
            cloud_normals=normals,
            paper_faces=lambda: paper_faces(vertices, facing, pairs.positive()),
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
        slots = place_slots(cloud, self.config)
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
            Pairs(self.network.vae.edge_head, decoded.features[:, :count], positions).positive(),
        )

    def _read(self, cloud: Cloud, slots: Slots) -> tuple[Floats, Tensor, Tensor]:
        """The anchors' centre, the anchors as measured from it, and what each one sees."""
        view = view_from(slots, cloud)
        anchors = self._batch(view.anchors)
        return view.centre, anchors, self.network.cloud_encoder(self._batch(view.patches), anchors)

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
        if self.config.steps > 2 and 0 < (budget or 0) < CROWDED * noise.shape[1]:
            del times[1]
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
