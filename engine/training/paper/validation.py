"""Reconstructs and generates a few meshes through the engine, as a user would."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import MeshFlowError
from ...generate.paper.model import PaperModel
from ...generate.paper.network import PaperNetwork
from ...generate.paper.sampler import Sampler
from ...measure.distances import surface_error
from ...pipeline import Engine
from ...shape import Shape
from ...triangles import Triangles
from ..anchored.validation import POINTS, vertex_f1
from ..picture import write_sheet
from ..scanner import sample_evenly

TANGLED = 4  # Times the faces that it should have


class Result(NamedTuple):
    """Errors are in 1/1000 of the size. A model that makes no faces is off by the whole size."""

    mesh: Triangles
    figures: dict[str, float]


def validate_vae(network: PaperNetwork, meshes: list[Triangles], picture: Path) -> dict[str, float]:
    """The picture's rows are the artist's meshes and their reconstructions."""
    engine = _engine(network)
    decoded = [reconstructed(engine, mesh) for mesh in meshes]
    draw(picture, meshes, [decoded])
    return means(decoded)


def validate_flow(
    network: PaperNetwork, meshes: list[Triangles], picture: Path
) -> dict[str, float]:
    """A third row is generated from clouds, with the paper's faces: they hide no fault."""
    engine = _engine(network)
    decoded = [reconstructed(engine, mesh) for mesh in meshes]
    made = [generated(engine, mesh, "paper") for mesh in meshes]
    draw(picture, meshes, [decoded, made])
    return means(decoded) | means(made)


def draw(picture: Path, truths: list[Triangles], rows: list[list[Result]]) -> None:
    """A young network's tangle of faces would take minutes to draw, so it is left blank."""

    def shown(mesh: Triangles, truth: Triangles) -> Triangles:
        return mesh if len(mesh.faces) <= TANGLED * len(truth.faces) else _nothing(truth)

    columns = [[t, *(shown(row[i].mesh, t) for row in rows)] for i, t in enumerate(truths)]
    write_sheet(picture, columns)


def reconstructed(engine: Engine, truth: Triangles) -> Result:
    try:
        found = engine.reconstruct(Shape(truth.vertices, faces=truth.faces))
    except MeshFlowError:  # A young network may join everything to everything.
        return Result(_nothing(truth), {"edge_f1": 0, "vertex_error": 1000})
    figures = {"edge_f1": found.edge_f1, "vertex_error": 1000 * found.vertex_error / found.size}
    return Result(Triangles(found.vertices, found.faces), figures)


def generated(engine: Engine, truth: Triangles, recovery: str) -> Result:
    """From a clean cloud of a library mesh, with no budget."""
    rng = np.random.default_rng(0)
    try:
        found = engine.generate(Shape(*sample_evenly(truth, POINTS, rng)), recovery=recovery)
        mesh = Triangles(found.vertices, found.faces)
    except MeshFlowError:
        mesh = _nothing(truth)
    if not len(mesh.faces):
        return Result(mesh, {"surface_error": 1000, "vertex_f1": 0})
    error, _ = surface_error(truth, mesh, rng)
    f1 = vertex_f1(mesh.vertices, truth.vertices)
    return Result(mesh, {"surface_error": 500 * error, "vertex_f1": f1})


def means(results: list[Result]) -> dict[str, float]:
    names = results[0].figures
    return {name: float(np.mean([result.figures[name] for result in results])) for name in names}


def _nothing(truth: Triangles) -> Triangles:
    return Triangles(truth.vertices, truth.faces[:0])


def _engine(network: PaperNetwork) -> Engine:
    """A new one each time, as it keeps what it derives from the weights."""
    model = PaperModel(network)
    model.sampler = Sampler(network.dit, network.config, use_graph=False)
    return Engine(model, str(model.sampler.device))
