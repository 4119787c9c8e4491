"""The methods that are compared: each takes a shape, a budget and a seed, and gives a mesh."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from meshflow_addon.engine import Engine, Shape
from meshflow_addon.engine.generate.anchored.slots import farthest_points
from meshflow_addon.engine.generate.proposal import NO_HINTS, PARTNERS, Hints, Model, Proposal
from meshflow_addon.engine.geometry import Floats, Indices
from meshflow_addon.engine.prepare.cloud import Cloud
from meshflow_addon.engine.prepare.neighbours import nearest
from meshflow_addon.engine.progress import Progress
from meshflow_addon.engine.recover.sides import consistent_normals

Triangles = tuple[Floats, Indices]
Method = Callable[[Engine, Shape, int, int], Triangles]


def meshflow(engine: Engine, shape: Shape, budget: int, seed: int) -> Triangles:
    mesh = engine.generate(shape, vertices=budget, seed=seed)
    return mesh.vertices, mesh.faces


def no_network(engine: Engine, shape: Shape, budget: int, seed: int) -> Triangles:
    """Every stage but the network."""
    return meshflow(Engine(_SpreadPoints(engine.model), engine.device), shape, budget, seed)


@dataclass
class _SpreadPoints:
    """Proposes evenly spread points as vertices, with an edge the likelier the shorter it is."""

    network: Model

    def __post_init__(self) -> None:
        self.usual_vertices, self.cloud_size = self.network.usual_vertices, self.network.cloud_size
        self.takes_budget, self.reconstruct = True, self.network.reconstruct

    def propose(
        self,
        cloud: Cloud,
        budget: int | None,
        rng: np.random.Generator,
        progress: Progress,
        hints: Hints = NO_HINTS,
    ) -> Proposal:
        pool, normals = cloud.points[: 4 * cloud.cells], cloud.normals
        if normals is None:
            outward = consistent_normals(pool, pool - pool.mean(axis=0))
            normals = outward[nearest(pool, 1, of=cloud.points)[1][:, 0]]
        features = np.hstack([pool, normals[: len(pool)]])
        rows = farthest_points(features, cloud.cells)
        distance, partners = nearest(features[rows], PARTNERS)
        return Proposal(pool[rows], normals[rows], partners, 6 - 3 * distance, normals)


def plain_recovery(engine: Engine, shape: Shape, budget: int, seed: int) -> Triangles:
    """The network with the paper's rule: every 3-cycle of likely edges, wound by the normals."""
    mesh = engine.generate(shape, vertices=budget, seed=seed, recovery="paper")
    return mesh.vertices, mesh.faces


def decimate(engine: Engine, shape: Shape, budget: int, seed: int) -> Triangles:
    """Blender's Decimate modifier."""
    from speed import blender_peers  # type: ignore[import-not-found]

    if shape.faces is None:
        raise SystemExit("Decimate needs meshes: add --inputs truth.")
    return blender_peers.decimate(shape, budget)


METHODS: dict[str, Method] = {
    method.__name__.replace("_", "-"): method
    for method in (meshflow, no_network, plain_recovery, decimate)
}
