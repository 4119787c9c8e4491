"""Finds the triangles that the network's edges allow, and how much each is worth."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..generate.proposal import Proposal
from ..geometry import Floats, Indices, Mask, dot, face_cross, length, unit
from ..prepare.neighbours import nearest

POSSIBLE_LOGIT = -8
LOWEST_GAIN = -16

# A triangle is compared with the cloud on a grid, which is finer as its longest side passes these.
FINER_FROM = (2.5, 6)
GRID_STEPS = (1, 2, 4)


@dataclass(frozen=True)
class Candidates:
    """Wound triangles. One whose outward side is unclear appears in both windings."""

    faces: Indices
    gain: Floats

    def where(self, chosen: Mask | Indices | np.bool_) -> "Candidates":
        return Candidates(self.faces[chosen], self.gain[chosen])

    def best_first(self) -> "Candidates":
        return self.where(np.argsort(-self.gain, kind="stable"))

    def __add__(self, other: "Candidates") -> "Candidates":
        return Candidates(np.vstack([self.faces, other.faces]), np.append(self.gain, other.gain))


def possible_edges(proposal: Proposal) -> sparse.csr_array:
    """For a < b that may share an edge, how far its logit is above the least possible one."""
    count = len(proposal.vertices)
    row, column = np.nonzero(proposal.edge_logits > POSSIBLE_LOGIT)
    margin = proposal.edge_logits[row, column] - POSSIBLE_LOGIT
    edges = sparse.csr_array((margin, (row, proposal.partners[row, column])), (count, count))
    return sparse.triu(edges.maximum(edges.T), 1, "csr")


def three_cycles(edges: sparse.csr_array) -> tuple[Indices, Floats]:
    """Every a < b < c that are pairwise joined, and the logits of their three sides."""
    a, b = edges.nonzero()
    edge, c = edges[a].multiply(edges[b]).nonzero()
    triangles = np.column_stack([a[edge], b[edge], c]).astype(np.int64)
    if not len(triangles):
        return triangles, np.empty((0, 3))
    sides = edges[triangles[:, [0, 1, 0]].ravel(), triangles[:, [1, 2, 2]].ravel()]
    return triangles, sides.reshape(-1, 3) + POSSIBLE_LOGIT


def score_triangles(
    triangles: Indices, logits: Floats, proposal: Proposal, cloud: KDTree
) -> Candidates:
    """Rewards likely edges, lying on the cloud, and facing the way that its normals do."""
    gap, normals = _probe(proposal.vertices[triangles], cloud, proposal.cloud_normals)
    cross = face_cross(proposal.vertices, triangles)
    size = np.sqrt(length(cross))
    outward = 0.6 * normals + 0.4 * unit(proposal.vertex_normals[triangles].sum(axis=1))
    facing = dot(outward, unit(cross))
    # Halved, because two faces share each edge.
    likelihood = -np.logaddexp(0, -logits).sum(axis=1) / 2

    either_way = 1 + likelihood - 10 * np.maximum(gap - 0.05, 0) * (1 + size / 3)
    this_way = facing * (4 + size * (gap < 0.12))  # Large faces on the cloud matter most.
    both = Candidates(triangles, either_way + this_way)
    both += Candidates(triangles[:, ::-1], either_way - this_way)
    return both.where((np.concatenate([facing, -facing]) > -0.25) & (both.gain > LOWEST_GAIN))


def _probe(corners: Floats, cloud: KDTree, cloud_normals: Floats) -> tuple[Floats, Floats]:
    """Each triangle's mean gap from the cloud, and the cloud's mean normal there."""
    longest = length(corners - np.roll(corners, 1, axis=1)).max(axis=1)
    fineness = np.digitize(longest, FINER_FROM)
    gaps, facing = np.empty(len(corners)), np.empty((len(corners), 3))
    for level in np.unique(fineness):
        chosen = fineness == level
        probes = _grid(GRID_STEPS[level]) @ corners[chosen]
        distance, near = (x[..., 0] for x in nearest(cloud, 1, of=probes, within=3))
        normals = cloud_normals.take(near, axis=0, mode="clip")
        height = np.abs(dot(probes - cloud.data.take(near, axis=0, mode="clip"), normals))
        gaps[chosen] = np.maximum(height, distance - 0.3).clip(max=2).mean(axis=1)
        facing[chosen] = normals.mean(axis=1)
    return gaps, facing


def _grid(steps: int) -> Floats:
    """Barycentric weights, kept a little inside the triangle."""
    spots = [(i, j, steps - i - j) for i in range(steps + 1) for j in range(steps + 1 - i)]
    return (np.array(spots) + 0.35) / (steps + 1.05)
