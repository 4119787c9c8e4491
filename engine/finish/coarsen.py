"""Makes a level of detail from a finer one."""

from dataclasses import replace

import numpy as np

from ..progress import Progress
from ..target import Target
from .fitting import Fitting
from .refine import refine


def coarsen(
    fitting: Fitting, budget: int, cells: int, rng: np.random.Generator, progress: Progress
) -> Fitting:
    """`cells` is how finely a cloud would be prepared for this budget."""
    surface, target = fitting.surface, fitting.target
    if len(surface.vertices) <= budget:
        return fitting
    cloud = target.cloud
    cells = min(cells, cloud.cells)
    # The points are in random order, so the first of them are an even, coarser cloud.
    count, scale = round(target.density * cells), float(np.sqrt(cells / cloud.cells))
    cloud = replace(
        cloud,
        points=cloud.points[:count] * scale,
        normals=None if cloud.normals is None else cloud.normals[:count],
        noise=cloud.noise * scale,
        is_measured=cloud.is_measured[:count],
        cells=cells,
        spacing=cloud.spacing / scale,
    )
    target = Target(cloud, target.normals[:count], target.wants_solid)
    return refine(surface.with_vertices(surface.vertices * scale), target, budget, rng, progress)
