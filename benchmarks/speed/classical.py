"""What the classical pipelines share: a cleaned cloud, and choosing among candidate meshes."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy.spatial import KDTree

from meshflow_addon.engine import Shape
from meshflow_addon.engine.spatial.closest import closest_on_mesh
from meshflow_addon.engine.spatial.crossings import crossing_pairs
from meshflow_addon.engine.triangles import Triangles

STRAY = 2.5  # Times the usual distance to the eighth neighbour
TANGLED = 0.25  # Two skins through each other fit well, but nobody would keep them.


class Scan:
    """The points without strays, in a unit cube."""

    def __init__(self, shape: Shape) -> None:
        points = shape.points.astype(np.float64)
        reach = KDTree(points).query(points, [9])[0][:, 0]
        kept = reach < STRAY * np.median(reach)
        low, high = points[kept].min(axis=0), points[kept].max(axis=0)
        self.centre, self.size = (low + high) / 2, (high - low).max()
        self.points = (points[kept] - self.centre) / self.size
        self.normals = None if shape.normals is None else shape.normals[kept].astype(np.float64)
        self.tree, self.gap = KDTree(self.points), float(np.median(reach) / self.size)

    def misfit(self, mesh: Triangles) -> float:
        """The distance both ways, raised where the mesh crosses itself."""
        rng = np.random.default_rng(0)
        bare = (self.tree.query(mesh.sample(3000, rng))[0] - self.gap).clip(0).mean()
        missed = closest_on_mesh(self.points[::4], *mesh)[0].mean()
        tried = rng.permutation(len(mesh.faces))[:300]
        crossing = np.isin(tried, crossing_pairs(*mesh, 1e-6, tried)).mean()
        return float((bare + missed) * (1 + 2 * crossing) + (crossing > TANGLED))


Candidates = Callable[[Scan, int], Iterator[Triangles]]


def best_of(candidates: Candidates, shape: Shape, budget: int, most: int | None) -> Triangles:
    """The one that fits the cloud best, as an artist would choose by eye."""
    scan = Scan(shape)
    meshes = list(islice((mesh for mesh in candidates(scan, budget) if len(mesh.faces)), most))
    if len(meshes) > 1:
        meshes.sort(key=lambda mesh: (len(mesh.vertices) > budget, scan.misfit(mesh)))
    return Triangles(meshes[0].vertices * scan.size + scan.centre, meshes[0].faces)
