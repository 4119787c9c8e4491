"""Lays slots on a subject's cloud, and gives each of its targets' vertices one of them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...generate.anchored.config import AnchoredConfig
from ...generate.anchored.slots import Slots, assign_slots, slot_layouts, view_from
from ...geometry import Floats, Indices, dot, face_normals, length
from ...limits import MIN_VERTICES
from ...prepare.neighbours import nearest
from ...triangles import Triangles
from ..conditions import Observed
from ..subject import Subject
from ..variations import vertex_normals

EDGES_PER_VERTEX = 3.2
LONGEST_OFFSETS = 1.2  # Their mean square. Detail much denser than the slots would swamp the loss.
LARGEST_CLOUD = 600  # Spacings
PROBES = np.array([[2, 2, 2], [4, 1, 1], [1, 4, 1], [1, 1, 4]]) / 6


class Example(NamedTuple):
    """Slot order[i] holds vertex i. A cloud's examples share the first three arrays."""

    anchors: Floats  # (s, 3)
    anchor_normals: Floats  # (s, 3)
    patches: Floats  # (s, neighbours, 6): offsets from the anchor, and any given normals
    order: Indices  # (s,)
    offsets: Floats  # (s, 3), in that order. A spare slot points towards its nearest vertex.
    vertex_normals: Floats  # (most vertices, 3)
    edges: Indices  # (most edges, 2), padded with loops
    counts: Indices  # The vertices that it has, and the budget that it answers


def most_vertices(slots: int, config: AnchoredConfig) -> int:
    return slots * config.most_vertices // config.slots


def make_examples(
    subject: Subject,
    observed: Observed,
    layouts: int,
    config: AnchoredConfig,
    rng: np.random.Generator,
) -> Iterator[Example]:
    """One for each target in each layout of the slots, less those that cannot be learned."""
    cloud, most = observed.cloud, most_vertices(observed.cloud.cells, config)
    targets = []
    for target in subject.targets[-1 if observed.is_partial else 0 :]:
        mesh = Triangles(cloud.from_source(target.vertices), target.faces)
        mesh = _seen_part(mesh, observed) if observed.is_partial else mesh
        edges, most_edges = mesh.edges().astype(np.int32), int(EDGES_PER_VERTEX * most)
        if len(mesh.vertices) >= MIN_VERTICES and len(edges) <= most_edges:
            normals = _padded(vertex_normals(mesh).astype(np.float32), most)
            is_exact = np.array_equal(target.vertices, subject.surface.vertices)
            targets.append((mesh.vertices, normals, _padded(edges, most_edges), is_exact))
    if len(cloud.points) < 4 * cloud.cells or np.ptp(cloud.points, axis=0).max() > LARGEST_CLOUD:
        return

    for slots in islice(slot_layouts(cloud, config), layouts):
        seen, learnable = _seen_by_slots(observed, slots), []
        for vertices, normals, edges, is_exact in targets:
            order, offsets = _offsets(cloud.points[slots.anchors], vertices)
            if dot(offsets, offsets)[: len(vertices)].mean() < LONGEST_OFFSETS:
                counts = np.array([len(vertices), _budget(len(vertices), most, is_exact, rng)])
                yield Example(*seen, order, offsets.astype(np.float32), normals, edges, counts)
                learnable.append((vertices, normals, edges, is_exact))
        if not (targets := learnable):
            return


def _seen_by_slots(observed: Observed, slots: Slots) -> tuple[Floats, Floats, Floats]:
    view = view_from(slots, observed.cloud)
    half = torch.from_numpy(view.patches).half().numpy()  # Many times faster than numpy's way
    return view.anchors, observed.true_normals(slots.anchors).astype(np.float32), half


def _offsets(anchors: Floats, vertices: Floats) -> tuple[Indices, Floats]:
    order = assign_slots(anchors, vertices)
    used, spare = np.split(anchors[order], [len(vertices)])
    towards = vertices[nearest(vertices, 1, of=spare)[1][:, 0]] - spare
    return order, np.vstack([vertices - used, towards / length(towards).clip(min=1)[:, None]])


def _seen_part(mesh: Triangles, observed: Observed) -> Triangles:
    """A one-sided scan is meshed as far as it goes, with no back invented."""
    distance, near = nearest(observed.cloud.points, 1, of=PROBES @ mesh.vertices[mesh.faces])
    agrees = dot(observed.true_normals(near[..., 0]), face_normals(*mesh)[:, None]) > 0.6
    is_seen = ((distance[..., 0] < 0.6) & agrees).sum(axis=1) >= 2
    return Triangles(mesh.vertices, mesh.faces[is_seen]).with_used_vertices()


def _budget(count: int, most: int, is_exact: bool, rng: np.random.Generator) -> int:
    """A mesh that is the surface exactly also answers a larger budget. 0 is no budget."""
    luck = rng.random()
    if luck < 0.15:
        return 0
    if not is_exact or luck < 0.55:
        return count
    return int(count * (most / count if luck < 0.65 else min(1.4, most / count)) ** rng.random())


def _padded(rows: Floats | Indices, count: int) -> NDArray[Any]:
    return np.pad(rows, ((0, count - len(rows)), (0, 0)))
