"""Carries the source's colours to the vertices."""

import numpy as np
from scipy import sparse

from ..geometry import Floats, Mask, sum_rows
from ..paint import to_linear, to_srgb
from ..prepare.cloud import Cloud
from ..prepare.neighbours import nearest
from ..shape import Shape
from ..spatial.closest import closest_on_mesh
from ..surface import Surface

POINTS_PER_VERTEX, FEWEST_POINTS = 16, 16_384
TOLERANCE, LEAST_TOLERANCE = 5, 0.05  # The first is times the median distance.
DOUBT = 0.05  # In points: a corner with fewer speaks for less than its area.


def vertex_colours(
    shape: Shape, surface: Surface, cloud: Cloud, rng: np.random.Generator
) -> Floats | None:
    """(v, 3) sRGB: the mean light of the surface round each vertex, if the source has colours.

    A point colours only the face that it is nearest to, so the sides of a thin wall stay apart.
    """
    count = len(surface.vertices)
    found = shape.coloured_points(max(FEWEST_POINTS, POINTS_PER_VERTEX * count), rng)
    if found is None or not len(found[0]):
        return None
    points, light = cloud.from_source(found[0]), to_linear(found[1])
    distance, face, weights = closest_on_mesh(points, surface.vertices, surface.faces)
    tolerance = max(LEAST_TOLERANCE, TOLERANCE * float(np.median(distance)))
    # Strays and hidden surfaces fade out. Squaring keeps a colour near its own corner.
    weights = weights**2 * (1 + (distance[:, None] / tolerance) ** 2) ** -3
    corner = (3 * face[:, None] + np.arange(3)).ravel()
    rows = weights.reshape(-1, 1) * np.repeat(np.column_stack([light, np.ones(len(light))]), 3, 0)
    sums = sum_rows(rows, corner, surface.faces.size)

    # Each corner counts by its face's area, however densely that was scanned.
    sums *= (np.repeat(surface.areas, 3) / (sums[:, 3] + DOUBT))[:, None]
    sums = sum_rows(sums, surface.faces.ravel(), count)
    is_known = sums[:, 3] > 1e-12
    colours = sums[:, :3] / sums[:, 3:].clip(min=1e-12)
    colours, is_known = _spread(surface, colours, is_known)
    if not is_known.all():
        colours[~is_known] = light[nearest(points, 1, of=surface.vertices[~is_known])[1][:, 0]]
    return np.ascontiguousarray(to_srgb(colours))


def _spread(surface: Surface, colours: Floats, is_known: Mask) -> tuple[Floats, Mask]:
    """Along the edges, to vertices that no point reached, such as those on a lid."""
    start, end = surface.starts, surface.ends
    links = sparse.csr_array((np.ones(len(start)), (start, end)), (len(colours),) * 2)
    links = links + links.T
    while (is_next := ~is_known & ((votes := links @ (1.0 * is_known)) > 0)).any():
        colours[is_next] = (links @ (colours * is_known[:, None]))[is_next] / votes[is_next, None]
        is_known = is_known | is_next
    return colours, is_known
