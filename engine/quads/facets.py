"""Tells a source of flat facets from a smooth one."""

import numpy as np

from ..geometry import dot
from ..prepare.cloud import Cloud

PROBES, NEIGHBOURS = 512, 8
PARALLEL = np.cos(np.radians(0.5))
MOSTLY = 0.5


def is_faceted(cloud: Cloud) -> bool:
    """Its corners then decide where vertices belong, and there are no rows to keep."""
    if cloud.normals is None:
        return False
    near = cloud.tree.query(cloud.points[:PROBES], 1 + NEIGHBOURS)[1]
    cosines = dot(cloud.normals[near[:, :1]], cloud.normals[near[:, 1:]])
    return bool((cosines > PARALLEL).mean() > MOSTLY)
