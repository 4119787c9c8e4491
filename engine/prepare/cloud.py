"""The prepared cloud, and the frame that every later stage works in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..errors import MeshFlowError
from ..geometry import Floats, Mask, unit
from ..shape import Shape
from .cleaning import clean
from .neighbours import area_per_point, nearest, point_tree
from .normals import trusted_normals
from .points import Points
from .sampling import draw_points

SPARE = 4  # This many times the points are drawn, to have some for an uneven cloud's sparse parts.


@dataclass(frozen=True)
class Cloud:
    """Evenly spread points in random order, measured from `origin` in units of `spacing`."""

    points: Floats
    normals: Floats | None  # Unit length and outward, or unknown.
    noise: float
    is_measured: Mask  # The rest are interpolated.
    cells: int  # The surface's area
    origin: Floats
    spacing: float
    warnings: tuple[str, ...]

    @cached_property
    def tree(self) -> KDTree:
        return point_tree(self.points)

    def to_source(self, positions: Floats) -> Floats:
        return positions * self.spacing + self.origin

    def from_source(self, positions: Floats) -> Floats:
        return (positions - self.origin) / self.spacing


def prepare_cloud(
    shape: Shape, cells: int, points_per_cell: int, rng: np.random.Generator
) -> Cloud:
    """Scales the shape so that its surface covers about `cells` unit squares."""
    count, warnings = cells * points_per_cell, list[str]()
    drawn, is_exact = draw_points(shape, count, SPARE, rng, warnings.append)
    origin = np.median(drawn.positions[:count], axis=0)
    drawn = Points(drawn.positions - origin, drawn.normals)
    _require_surface(drawn.positions[:count])
    drawn = Points(drawn.positions, trusted_normals(drawn, warnings.append))

    measured, added, noise = drawn, drawn[:0], 0.0
    if not is_exact:
        are_splats = shape.opacity is not None
        measured, added, noise = clean(drawn, are_splats, count, rng, warnings.append)
    order = rng.permutation(len(measured) + len(added))
    even = (measured + added)[order]
    points = even.positions
    spacing = cell_spacing(points, cells)
    return Cloud(
        points=points / spacing,
        normals=even.normals,
        noise=noise / spacing,
        is_measured=order < len(measured),
        cells=cells,
        origin=origin,
        spacing=spacing,
        warnings=tuple(warnings),
    )


def cell_spacing(points: Floats, cells: int) -> float:
    """The side of a square, when that many cover the surface of evenly spread, shuffled points."""
    area = np.median(area_per_point(nearest(points, 17, of=points[:256])[0]))
    return float(np.sqrt(area * len(points) / cells))


def _require_surface(points: Floats) -> None:
    # Directions, not positions, so that one distant stray cannot make a cloud look like a line.
    spread = np.linalg.svd(unit(points), compute_uv=False)
    if spread[1] < 1e-4 * spread[0]:
        raise MeshFlowError("The points lie on a line, so they describe no surface.")
