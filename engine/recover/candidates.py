"""Finds the triangles that the network's edges allow, and how much each is worth."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..generate.proposal import Proposal
from ..geometry import Floats, Indices, Mask, dot, face_cross, length, unit

POSSIBLE_LOGIT = -8
LOWEST_GAIN = -16

# Barycentric weights of the spots at which a triangle is compared with the cloud.
PROBES = (np.array([[i, j, 4 - i - j] for i in range(5) for j in range(5 - i)]) + 0.35) / 5.05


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
    probes = PROBES @ proposal.vertices[triangles]
    distance, near = cloud.query(probes, distance_upper_bound=3, workers=-1)
    normals = proposal.cloud_normals.take(near, axis=0, mode="clip")
    height = np.abs(dot(probes - cloud.data.take(near, axis=0, mode="clip"), normals))
    gap = np.maximum(height, distance - 0.3).clip(max=2).mean(axis=1)

    cross = face_cross(proposal.vertices, triangles)
    size = np.sqrt(length(cross))
    outward = 0.6 * np.einsum("tpk->tk", normals) / len(PROBES)
    outward += 0.4 * unit(proposal.vertex_normals[triangles].sum(axis=1))
    facing = dot(outward, unit(cross))
    # Halved, because two faces share each edge.
    likelihood = -np.logaddexp(0, -logits).sum(axis=1) / 2

    either_way = 1 + likelihood - 10 * np.maximum(gap - 0.05, 0) * (1 + size / 3)
    this_way = facing * (4 + size * (gap < 0.12))  # Large faces on the cloud matter most.
    both = Candidates(triangles, either_way + this_way)
    both += Candidates(triangles[:, ::-1], either_way - this_way)
    return both.where((np.concatenate([facing, -facing]) > -0.25) & (both.gain > LOWEST_GAIN))
