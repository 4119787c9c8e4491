"""Measures triangles that may be any tangle, on which a full assessment could take hours."""

from ..prepare.cloud import Cloud
from ..spatial.closest import closest_on_mesh
from ..surface import Surface
from .quality import PROBES, Quality, near_distance

MOST_PAIRS = 2**25  # Of a point and a face. In a tangle, every face is near every point.


def glance(surface: Surface, cloud: Cloud) -> Quality:
    """Only the error and the coverage, from a sample of the points."""
    points = cloud.points[cloud.is_measured][: min(PROBES, MOST_PAIRS // len(surface.faces))]
    distance = closest_on_mesh(points, surface.vertices, surface.faces)[0]
    return Quality(
        error=float(distance.mean()),
        coverage=float((distance <= near_distance(cloud)).mean()),
        has_lost_part=False,
        bare=0,
        tears=0,
        crossing=0,
        noise=cloud.noise,
        may_have_leftovers=False,
        clutter=0,
    )
