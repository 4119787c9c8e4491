"""What every model family offers, and what it hands to face recovery."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ..geometry import Floats, Indices
from ..picture import Picture
from ..prepare.cloud import Cloud
from ..progress import Progress

PARTNERS = 18  # Bounds the number of triangles that recovery must weigh.
NOT_FINITE = "The model's output is not finite, so its weights may be damaged."


class Hints(NamedTuple):
    """What is known of the source beside its cloud."""

    picture: Picture | None = None  # A reference image
    up: str = "z"
    corners: Floats | None = None  # A mesh's own vertices, in the source's frame


NO_HINTS = Hints()


@dataclass(frozen=True)
class Proposal:
    """A network's mesh before it has faces, in the cloud's frame."""

    vertices: Floats  # (v, 3)
    vertex_normals: Floats  # (v, 3)
    partners: Indices  # (v, k): the vertices that each is most likely to share an edge with
    edge_logits: Floats  # (v, k). Scores of any other scale go through `as_logits` first.
    cloud_normals: Floats  # One for each cloud point: the cloud's own, or predicted.
    paper_faces: Callable[[], Indices] | None = None  # The paper's rule, on all pairs' scores


class Decoding(NamedTuple):
    """A mesh after the VAE, in its own frame. Row i stands for vertex i, and more may follow."""

    vertices: Floats
    normals: Floats
    edges: Indices  # (e, 2), with i < j


class Model(Protocol):
    usual_vertices: int  # The most that it was trained to make
    takes_budget: bool  # Whether a budget has any say in what it proposes

    def cloud_size(self, budget: int | None) -> tuple[int, int]:
        """How finely to prepare the cloud: its cells, and the points in each."""

    def propose(
        self,
        cloud: Cloud,
        budget: int | None,
        rng: np.random.Generator,
        progress: Progress,
        hints: Hints = NO_HINTS,
    ) -> Proposal:
        """Aims at about `budget` vertices, or chooses the count itself."""

    def reconstruct(
        self, vertices: Floats, faces: Indices, up: str, rng: np.random.Generator
    ) -> Decoding:
        """Encodes a clean mesh, and decodes its mean latents."""
