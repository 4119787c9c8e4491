"""Runs a paper network: voxels, then the flow, then the decoder."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ...errors import MeshFlowError
from ...geometry import Floats, Indices
from ...prepare.cloud import Cloud
from ...progress import Progress
from ...recover.calibration import as_logits
from ...recover.paper_rule import direction_or_up, paper_faces
from ...recover.sides import with_cloud_normals
from ..edges import best_partners, positive_pairs, product_rows
from ..proposal import NO_HINTS, NOT_FINITE, PARTNERS, Decoding, Hints, Proposal
from .features import mesh_features, vertex_normals
from .folder import load_network
from .frame import Frame
from .network import PaperNetwork
from .reference import ReferenceReader
from .rope import voxel_indices
from .sampler import Sampler

FEWEST_CELLS, POINTS_PER_CELL = 1024, 16  # Recovery and finishing are made for these densities.
COUNT_RANGE = 0.25, 2  # Times the VAE's rows: the vertex counts that the publisher offers


class PaperModel:
    def __init__(self, network: PaperNetwork, folder: Path | None = None) -> None:
        """`folder` is searched for a dinov3 subfolder. The weights must not change from now on."""
        self.config, self.network = network.config, network
        self.usual_vertices = self.config.vae.rows
        self.takes_budget = self.config.dit.takes_count
        self.sampler = Sampler(network.dit, self.config)
        self.reader = ReferenceReader(self.config, folder)

    @classmethod
    def load(cls, sizes: Any, weights: Path, device: torch.device, precision: torch.dtype) -> Self:
        return cls(load_network(sizes, weights, device, precision), weights.parent.absolute())

    def cloud_size(self, budget: int | None) -> tuple[int, int]:
        return max(FEWEST_CELLS, self._counts(budget)[1] * self.config.vae.merge), POINTS_PER_CELL

    def _counts(self, budget: int | None) -> tuple[int | None, int]:
        """The vertices to ask for, and the latents that they need."""
        vae = self.config.vae
        if budget is None or not self.takes_budget:
            return None, vae.latents
        fewest, most = (math.ceil(share * vae.rows) for share in COUNT_RANGE)
        count = min(max(budget, fewest), vae.rows if self.config.dit.learns_positions else most)
        return count, max(vae.latents, math.ceil(count / vae.merge))

    @torch.inference_mode()
    def propose(
        self,
        cloud: Cloud,
        budget: int | None,
        rng: np.random.Generator,
        progress: Progress,
        hints: Hints = NO_HINTS,
    ) -> Proposal:
        config, (count, size), tokens = self.config, self._counts(budget), None
        if hints.picture is not None:
            if config.cloud_points:
                raise MeshFlowError("This model attends to the cloud, so it cannot take an image.")
            progress(0, "Reading the image")
            tokens = self.reader.tokens(hints.picture).to(self.sampler.device)

        def after_step(done: int) -> None:
            progress((1 + done) / (2 + config.steps), "Generating vertices")

        after_step(0)
        outline = cloud.points if hints.corners is None else cloud.from_source(hints.corners)
        frame = Frame.around(outline, hints.up, config.up)
        # The cloud is in random order. Its points repeat only if there are too few.
        points = frame.to_model(np.resize(cloud.points, (size, 3)))
        voxels = voxel_indices(self._batch(points), config.voxels)
        if self.network.points is not None:
            seen = frame.to_model(np.resize(cloud.points, (config.cloud_points, 3)))
            tokens = self.network.points(self._batch(seen))
        noise = self._batch(rng.standard_normal((size, config.channels)))
        latents = self.sampler(noise, voxels, tokens, count, after_step)
        rows, mask = self._decode(latents * config.latent_deviation + config.latent_mean)
        positions, normals, embeddings = self._vertices(rows[mask > 0])

        partners, margins = best_partners(self._scores(embeddings), PARTNERS + 1)
        proposal = Proposal(
            vertices=frame.from_model(positions),
            vertex_normals=direction_or_up(normals) @ frame.turn.T,
            partners=partners,
            edge_logits=as_logits(margins, partners),
            cloud_normals=np.zeros_like(cloud.points) if cloud.normals is None else cloud.normals,
            paper_faces=lambda: paper_faces(
                positions, normals, positive_pairs(self._scores(embeddings))
            ),
        )
        return with_cloud_normals(proposal, cloud, rng) if cloud.normals is None else proposal

    @torch.inference_mode()
    def reconstruct(
        self, vertices: Floats, faces: Indices, up: str, rng: np.random.Generator
    ) -> Decoding:
        frame = Frame.around(vertices, up, self.config.up)
        vertices, vae = frame.to_model(vertices), self.config.vae
        features = mesh_features(vertices, vertex_normals(vertices, faces), faces, vae, rng)
        latents = self.network.vae.encoder(features[None].to(self.sampler.device))[0]
        rows, mask = self._decode(latents[:, : math.ceil(len(vertices) / vae.merge)])
        positions, normals, embeddings = self._vertices(rows)
        kept = np.flatnonzero((mask > 0).cpu().numpy())
        edges = kept[positive_pairs(self._scores(embeddings[mask > 0]))]
        return Decoding(frame.from_model(positions), normals @ frame.turn.T, edges)

    def _decode(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        rows, mask = self.network.vae.decoder(latents)
        if not mask.isfinite().all():
            raise MeshFlowError(NOT_FINITE)
        return rows[0], mask[0]

    def _vertices(self, rows: Tensor) -> tuple[Floats, Floats, Tensor]:
        found = self.network.vae.decoder.vertices(rows)
        if not torch.cat(found, -1).isfinite().all():
            raise MeshFlowError(NOT_FINITE)
        positions, normals = (x.cpu().numpy().astype(np.float64) for x in found[:2])
        return positions, normals, found.embeddings

    def _scores(self, embeddings: Tensor) -> Iterator[Tensor]:
        yield from product_rows(*self.network.vae.edge_factors(embeddings))

    def _batch(self, array: Floats) -> Tensor:
        return torch.from_numpy(array.astype(np.float32))[None].to(self.sampler.device)
