"""Finds the triangles that the network's edges allow, and how much each is worth."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..generate.proposal import Proposal
from ..geometry import Floats, Indices, Mask, dot, face_cross, length, unit

POSSIBLE_LOGIT = -8
POSSIBLE_NEIGHBOURS = 18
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


def possible_edges(logits: Floats) -> Mask:
    """Each vertex's best few partners, which bounds the number of triangles."""
    logits = logits.copy()
    np.fill_diagonal(logits, -np.inf)
    adjacent = logits > POSSIBLE_LOGIT
    if len(logits) > POSSIBLE_NEIGHBOURS:
        adjacent &= logits >= np.partition(logits, -POSSIBLE_NEIGHBOURS)[:, [-POSSIBLE_NEIGHBOURS]]
    return adjacent | adjacent.T


def three_cycles(adjacent: Mask) -> Indices:
    """Every a < b < c that are pairwise adjacent."""
    later = sparse.csr_array(np.triu(adjacent, 1))
    a, b = later.nonzero()
    edge, c = later[a].multiply(later[b]).nonzero()
    return np.column_stack([a[edge], b[edge], c]).astype(np.int64)


def side_logits(triangles: Indices, proposal: Proposal) -> Floats:
    return proposal.edge_logits[triangles, np.roll(triangles, 1, axis=1)]


def score_triangles(triangles: Indices, proposal: Proposal, cloud: KDTree) -> Candidates:
    """Rewards likely edges, lying on the cloud, and facing the way that its normals do."""
    probes = PROBES @ proposal.vertices[triangles]
    distance, near = cloud.query(probes, distance_upper_bound=3, workers=-1)
    near = np.minimum(near, cloud.n - 1)
    normals = proposal.cloud_normals[near]
    height = np.abs(dot(probes - cloud.data[near], normals))
    gap = np.maximum(height, distance - 0.3).clip(max=2).mean(axis=1)

    cross = face_cross(proposal.vertices, triangles)
    size = np.sqrt(length(cross))
    outward = 0.6 * normals.mean(axis=1) + 0.4 * unit(
        proposal.vertex_normals[triangles].sum(axis=1)
    )
    facing = dot(outward, unit(cross))
    # Halved, because two faces share each edge.
    likelihood = -np.logaddexp(0, -side_logits(triangles, proposal)).sum(axis=1) / 2

    either_way = 1 + likelihood - 10 * np.maximum(gap - 0.05, 0) * (1 + size / 3)
    this_way = facing * (4 + size * (gap < 0.12))  # Large faces on the cloud matter most.
    both = Candidates(triangles, either_way + this_way)
    both += Candidates(triangles[:, ::-1], either_way - this_way)
    return both.where((np.concatenate([facing, -facing]) > -0.25) & (both.gain > LOWEST_GAIN))
