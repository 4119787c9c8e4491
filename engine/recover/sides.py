"""Settles which side is the outside, where the network's guesses disagree.

It was trained on solids. On a sheet, or seeing only part of a large shape, it can guess each way.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree

from ..generate.proposal import Proposal
from ..geometry import Floats, dot
from ..prepare.cloud import Cloud
from ..prepare.neighbours import local_planes, nearest
from ..surface import Surface
from .candidates import possible_edges, three_cycles
from .paper_rule import wound

POINTS_PER_CELL = 4
NEIGHBOURS = 10


def facing_like(proposal: Proposal, cloud: Cloud, spots: Floats, facing: Floats) -> Proposal:
    """Turns each of the proposal's normals to the side that the nearest of the `spots` faces."""

    def turned(normals: Floats, places: Floats) -> Floats:
        guide = facing[nearest(spots, 1, of=places)[1][:, 0]]
        return np.where(dot(normals, guide)[:, None] < 0, -normals, normals)

    return replace(
        proposal,
        vertex_normals=turned(proposal.vertex_normals, proposal.vertices),
        cloud_normals=turned(proposal.cloud_normals, cloud.points),
    )


def with_cloud_normals(proposal: Proposal, cloud: Cloud, rng: np.random.Generator) -> Proposal:
    """For a network that predicts none: the cloud's own planes, turned like the likely faces."""
    spots, facing = proposal.vertices, proposal.vertex_normals
    if not len(spots):
        return proposal
    triangles, logits = three_cycles(possible_edges(proposal))
    if len(triangles := triangles[(logits > 0).all(axis=1)]):
        likely = Surface(spots, facing, wound(triangles, spots, facing))
        face, scattered = likely.scatter(len(cloud.points), rng)
        spots, facing = (
            np.vstack([spots, scattered]),
            np.vstack([facing, likely.face_normals[face]]),
        )
    planes = local_planes(cloud.points[nearest(cloud.points, NEIGHBOURS)[1]])
    return facing_like(replace(proposal, cloud_normals=planes), cloud, spots, facing)


def facing_one_way(proposal: Proposal, cloud: Cloud) -> Proposal:
    points = cloud.points[: POINTS_PER_CELL * cloud.cells]
    facing = consistent_normals(points, proposal.cloud_normals[: len(points)])
    return facing_like(proposal, cloud, points, facing)


def consistent_normals(points: Floats, guesses: Floats) -> Floats:
    """Spreads one side from point to point by the flattest route. The guesses choose which."""
    near = nearest(points, NEIGHBOURS)[1]
    planes, count = local_planes(points[near]), len(points)
    # In older versions of SciPy, spanning trees take only 32-bit indices.
    start, end = np.indices(near.shape, np.int32)[0].ravel(), near.ravel().astype(np.int32)
    bend = 1.001 - np.abs(dot(planes[start], planes[end]))
    tree = minimum_spanning_tree(sparse.csr_array((bend, (start, end)), (count, count)))
    part = connected_components(tree, directed=False)[1]
    for root in np.unique(part, return_index=True)[1]:
        order, parent = breadth_first_order(tree, root, directed=False)
        for point in order[1:]:
            planes[point] *= np.copysign(1, planes[point] @ planes[parent[point]])
    return planes * np.copysign(1, np.bincount(part, dot(planes, guesses)))[part, None]
