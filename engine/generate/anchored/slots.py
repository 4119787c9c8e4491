"""Places slots on the cloud, and finds the points that each one sees."""

from bisect import bisect, bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ...geometry import Floats, Indices, dot
from ...prepare.cloud import Cloud
from ...prepare.neighbours import local_planes, nearest, point_tree
from .config import AnchoredConfig

CANDIDATES_PER_SLOT = 4
FAR_POINTS_PER_SLOT = 2
PLANE_NEIGHBOURS = 14


class Slots(NamedTuple):
    anchors: Indices  # (s,) cloud points
    patches: Indices  # (s, near + far) cloud points


class View(NamedTuple):
    """What the network reads, in single precision."""

    centre: Floats  # Of the anchors, in the cloud's frame
    anchors: Floats  # (s, 3), from the centre
    patches: Floats  # (s, near + far, 6): offsets from the anchor, and normals or zeros


def view_from(slots: Slots, cloud: Cloud) -> View:
    anchors = cloud.points[slots.anchors]
    centre = (anchors.min(axis=0) + anchors.max(axis=0)) / 2
    patches = np.zeros((*slots.patches.shape, 6), np.float32)
    patches[..., :3] = cloud.points.take(slots.patches, axis=0) - anchors[:, None]
    if cloud.normals is not None:
        patches[..., 3:] = cloud.normals.take(slots.patches, axis=0)
    return View(centre, (anchors - centre).astype(np.float32), patches)


def place_slots(cloud: Cloud, config: AnchoredConfig) -> Slots:
    """One for each cell, spread over position and normal to gather where artists put vertices."""
    return next(slot_layouts(cloud, config))


def slot_layouts(cloud: Cloud, config: AnchoredConfig) -> Iterator[Slots]:
    """Ways to place the slots, each spreading from another point."""
    points, tree, count = cloud.points, cloud.tree, cloud.cells
    pool = np.arange(min(len(points), CANDIDATES_PER_SLOT * count))
    if cloud.normals is None:
        near = nearest(tree, PLANE_NEIGHBOURS, of=points[pool])[1]
        direction = 0.9 * _without_sign(local_planes(points.take(near, axis=0)))
    else:
        direction = 1.3 * cloud.normals[pool]
    features = np.hstack([points[pool], direction])
    sparse_tree = point_tree(points[: FAR_POINTS_PER_SLOT * count])
    for first in range(len(pool)):
        anchors = farthest_points(features, count, first)
        near = tree.query(points[anchors], config.near_neighbours)[1]
        far = sparse_tree.query(points[anchors], config.far_neighbours)[1]
        yield Slots(anchors, np.column_stack([near, far]))


def assign_slots(anchors: Floats, vertices: Floats) -> Indices:
    """An order for the slots in which the i-th is the best to hold vertex i. The rest follow."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and generating does without.

    taken = linear_sum_assignment(cdist(vertices, anchors, "sqeuclidean"))[1]
    return np.append(taken, np.setdiff1d(np.arange(len(anchors)), taken))


def _without_sign(normals: Floats) -> Floats:
    """The entries of n·nᵀ, which are the same for n and -n."""
    return np.hstack([normals**2, 1.4 * normals * np.roll(normals, 1, axis=1)])


def farthest_points(features: Floats, count: int, first: int = 0) -> Indices:
    """Picks `count` rows, each as far as possible from those before it."""
    # A pick changes nothing that is further off than it was itself. With the rows sorted along
    # their widest axis, that leaves a thin slab.
    along = features[:, features.var(axis=0).argmax()]
    order = np.argsort(along, kind="stable")
    features, places = features[order], along[order].tolist()
    # |x - c|² = (x, |x|², 1)·(-2c, 1, |c|²): one small matrix product for each pick.
    square, one = dot(features, features), np.ones(len(features))
    left = np.vstack([features.T, square, one]).copy(order="C")
    right = np.column_stack([-2 * features, one, square])
    gaps, chosen = np.full(len(features), np.inf), [int(np.argmax(order == first))]
    for _ in range(1, count):
        last = chosen[-1]
        reach = abs(gaps.item(last)) ** 0.5
        slab = slice(
            bisect_left(places, places[last] - reach), bisect(places, places[last] + reach)
        )
        np.minimum(gaps[slab], right[last] @ left[:, slab], out=gaps[slab])
        chosen.append(int(gaps.argmax()))
    return order[chosen]
