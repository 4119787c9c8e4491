"""The prepared cloud, and the frame that every later stage works in."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..errors import MeshFlowError
from ..geometry import Floats, unit
from ..shape import Shape
from .densify import densify
from .normals import trusted_normals
from .sampling import draw_points

AREA_PROBES, AREA_NEIGHBOURS = 256, 16


@dataclass(frozen=True)
class Cloud:
    """Points in random order, measured from `origin` in units of `spacing`."""

    points: Floats
    normals: Floats | None  # Unit length and outward, or unknown.
    origin: Floats
    spacing: float
    warnings: tuple[str, ...]

    def to_source(self, positions: Floats) -> Floats:
        return positions * self.spacing + self.origin


def prepare_cloud(
    shape: Shape, cells: int, points_per_cell: int, rng: np.random.Generator
) -> Cloud:
    """Scales the shape so that its surface covers about `cells` unit squares."""
    count, warnings = cells * points_per_cell, list[str]()
    points, normals = draw_points(shape, count, rng, warnings.append)
    origin = np.median(points, axis=0)
    points = points - origin
    _require_surface(points)
    spacing = float(np.sqrt(_surface_area(points) / cells))
    points /= spacing
    normals = trusted_normals(points, normals, warnings.append)
    points, normals = densify(points, normals, count, rng)
    return Cloud(points, normals, origin, spacing, tuple(warnings))


def _require_surface(points: Floats) -> None:
    # Directions, not positions, so that one distant stray cannot make a cloud look like a line.
    spread = np.linalg.svd(unit(points), compute_uv=False)
    if spread[1] < 1e-4 * spread[0]:
        raise MeshFlowError("The points lie on a line, so they describe no surface.")


def _surface_area(points: Floats) -> float:
    """From the typical disc that holds a fixed number of points."""
    tree = KDTree(points, balanced_tree=False, compact_nodes=False)
    radius = np.median(tree.query(points[:AREA_PROBES], [AREA_NEIGHBOURS + 1])[0])
    return float(np.pi * radius**2 * len(points) / AREA_NEIGHBOURS)
