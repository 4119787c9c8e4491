"""Meshes a few shapes through the whole pipeline, as a user would."""

from pathlib import Path

import numpy as np

from ...errors import MeshFlowError
from ...generate.anchored.model import AnchoredModel
from ...geometry import Floats
from ...limits import MIN_VERTICES
from ...pipeline import Engine
from ...prepare.neighbours import nearest
from ...shape import Shape
from ...spatial.rays import spread_axes
from ...triangles import Triangles
from ..picture import write_sheet
from ..scanner import sample_evenly, scan

POINTS, NOISE = 16_384, 0.004
SAME_VERTEX = 0.02  # The meshes span -1 to 1.


def validate(model: AnchoredModel, meshes: list[Triangles], picture: Path) -> dict[str, float]:
    """The picture's rows are the artist's meshes, and ours from a clean cloud and from a scan."""
    engine, rng = Engine(model, str(model.device)), np.random.default_rng(0)
    views = np.vstack([spread_axes(6), -spread_axes(6)])
    columns, figures = [], []
    for truth in meshes:
        clean = Shape(*sample_evenly(truth, POINTS, rng))
        scanned = Shape(rng.normal(scan(truth, views, POINTS, rng)[0], NOISE))
        results = [_result(engine, cloud, truth) for cloud in (clean, scanned)]
        columns.append([truth, *(mesh for mesh, _ in results)])
        figures.append([figure for _, found in results for figure in found])
    write_sheet(picture, columns)
    names = [f"{kind}_{name}" for kind in ("clean", "scan") for name in ("error", "vertex_f1")]
    return dict(zip(names, np.mean(figures, axis=0).tolist(), strict=True))


def _result(engine: Engine, cloud: Shape, truth: Triangles) -> tuple[Triangles, list[float]]:
    """The mesh, the cloud's mean distance from it in 1/1000 of the size, and its vertex F1."""
    budget = int(np.clip(len(truth.vertices), MIN_VERTICES, engine.model.usual_vertices))
    try:
        mesh = engine.generate(cloud, vertices=budget)
    except MeshFlowError:  # A young network may make nothing.
        return Triangles(truth.vertices, truth.faces[:0]), [1000, 0]
    f1 = vertex_f1(mesh.vertices, truth.vertices)
    return Triangles(mesh.vertices, mesh.faces), [500 * mesh.error, f1]


def vertex_f1(made: Floats, wanted: Floats) -> float:
    precision, recall = (
        float((nearest(a, 1, of=b)[0] < SAME_VERTEX).mean())
        for a, b in ((wanted, made), (made, wanted))
    )
    return 2 * precision * recall / max(precision + recall, 1e-9)
