"""What every model family offers, and what it hands to face recovery."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..geometry import Floats, Indices
from ..prepare.cloud import Cloud
from ..progress import Progress

PARTNERS = 18  # Bounds the number of triangles that recovery must weigh.


@dataclass(frozen=True)
class Proposal:
    """A network's mesh before it has faces, in the cloud's frame."""

    vertices: Floats  # (v, 3)
    vertex_normals: Floats  # (v, 3)
    partners: Indices  # (v, k): the vertices that each is most likely to share an edge with
    edge_logits: Floats  # (v, k)
    cloud_normals: Floats  # One for each cloud point: the cloud's own, or predicted.


class Model(Protocol):
    usual_vertices: int  # The most that it was trained to make

    def cloud_size(self, budget: int | None) -> tuple[int, int]:
        """How finely to prepare the cloud: its cells, and the points in each."""

    def propose(
        self, cloud: Cloud, budget: int | None, rng: np.random.Generator, progress: Progress
    ) -> Proposal:
        """Aims at about `budget` vertices, or chooses the count itself."""
