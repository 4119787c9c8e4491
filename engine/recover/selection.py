"""Chooses the faces: the sure ones outright, and the rest by a linear programme."""

import numpy as np
from scipy.spatial import KDTree

from ..generate.proposal import Proposal
from ..geometry import Indices, border_vertices, edge_keys, half_edges, vertices_of
from ..groups import first_disjoint
from .candidates import Candidates, possible_edges, score_triangles, three_cycles
from .fans import RAYS, fan_cover
from .programme import face_shares

LIKELY_LOGIT = -2
SURE_GAIN = 2.0
RIVALS_PER_EDGE = 4
CHOSEN_SHARE = 0.3


def select_faces(proposal: Proposal, cloud: KDTree) -> Indices:
    """Distinct triangles that lie on the cloud and use each directed edge once."""
    count = len(proposal.vertices)
    triangles, logits = three_cycles(possible_edges(proposal))
    is_likely = (logits > LIKELY_LOGIT).all(axis=1)
    likely = score_triangles(triangles[is_likely], logits[is_likely], proposal, cloud)
    sure = _sure_faces(likely, proposal)

    # Scoring is the slow part, so unlikely triangles are only scored where there is a gap.
    has_room = ~vertices_of(sure, count) | border_vertices(sure, count)
    unlikely = ~is_likely & has_room[triangles].all(axis=1)
    rest = likely.where(has_room[likely.faces].all(axis=1))
    rest += score_triangles(triangles[unlikely], logits[unlikely], proposal, cloud)
    clashes = np.isin(edge_keys(*half_edges(rest.faces)), edge_keys(*half_edges(sure)))
    rest = _strongest_rivals(rest.where(~clashes.reshape(-1, 3).any(axis=1)))
    if not len(rest.faces):
        return sure

    shares = face_shares(rest, sure, proposal)
    order = np.argsort(-shares, kind="stable")
    return _first_come(np.vstack([sure, rest.faces[order[shares[order] > CHOSEN_SHARE]]]))


def _sure_faces(candidates: Candidates, proposal: Proposal) -> Indices:
    """Good faces whose three corners each have a closed fan of good faces, with no overlap."""
    faces = _first_come(candidates.where(candidates.gain > SURE_GAIN).best_first().faces)
    overlaps = (fan_cover(proposal, faces).sum(axis=1) > 1).reshape(-1, RAYS).any(axis=1)
    doubtful = overlaps | border_vertices(faces, len(overlaps))
    return faces[~doubtful[faces].any(axis=1)]


def _strongest_rivals(candidates: Candidates) -> Candidates:
    """Those that are among the best few on at least one of their directed edges."""
    candidates = candidates.best_first()
    keys = edge_keys(*half_edges(candidates.faces))
    order = np.argsort(keys, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    return candidates.where((rank < RIVALS_PER_EDGE).reshape(-1, 3).any(axis=1))


def _first_come(faces: Indices) -> Indices:
    """Drops each face whose corners, or one of whose directed edges, an earlier face has taken."""
    corners = ~(np.sort(faces) @ (1 << np.array([0, 20, 40], np.int64)))  # Negative, unlike edges
    claims = np.column_stack([edge_keys(*half_edges(faces)).reshape(-1, 3), corners]).tolist()
    return faces[first_disjoint(claims, claims)]
