"""Compares a result with the true surface."""

import os
from dataclasses import dataclass

import numpy as np

from ..errors import MeshFlowError
from ..files.read import read_geometry
from ..geometry import Floats, face_areas, length, vertices_of
from ..mesh import Mesh
from ..shape import Shape
from ..triangles import Triangles
from .distances import sampled_distances, surface_error
from .topology import Topology, count_topology

# Past these, the figures would only measure a mix-up of units or origins, and slowly.
MOST_SIZE_RATIO = 50
MOST_GAP = 10  # In sizes of the truth

Source = Shape | Mesh | str | os.PathLike[str]


@dataclass(frozen=True)
class Evaluation:
    """Chamfer and Hausdorff distances are in 1/100 of `size`, and errors in 1/1000."""

    size: float  # The longest side of the truth's bounding box, in its own units
    chamfer: float
    chamfer_floor: float  # What the truth scores against itself
    hausdorff: float
    hausdorff_floor: float
    error_mean: float
    error_p99: float
    topology: Topology  # Of the result


def evaluate(truth: Source, result: Source) -> Evaluation:
    """Measures two meshes, or mesh files, in the same coordinates. The figures repeat exactly."""
    wanted, made = _triangles(truth, "truth"), _triangles(result, "result")
    box = _box(wanted)
    _check_aligned(box, _box(made))
    centre, size = box.mean(axis=0), _size(box)
    wanted, made = (Triangles((v - centre) / size, faces) for v, faces in (wanted, made))

    # Each measure starts from the same seed, so a perfect result scores exactly the floor.
    chamfer, hausdorff = sampled_distances(wanted, made, np.random.default_rng(0))
    chamfer_floor, hausdorff_floor = sampled_distances(wanted, wanted, np.random.default_rng(0))
    error_mean, error_p99 = surface_error(wanted, made, np.random.default_rng(0))
    return Evaluation(
        size=size,
        chamfer=100 * chamfer,
        chamfer_floor=100 * chamfer_floor,
        hausdorff=100 * hausdorff,
        hausdorff_floor=100 * hausdorff_floor,
        error_mean=1000 * error_mean,
        error_p99=1000 * error_p99,
        topology=count_topology(*made),
    )


def _triangles(source: Source, role: str) -> Triangles:
    if isinstance(source, str | os.PathLike):
        source = read_geometry(source)
    elif isinstance(source, Mesh):
        source = Shape(source.vertices, faces=source.faces)
    elif not isinstance(source, Shape):
        raise MeshFlowError(
            f"The {role} must be a Shape, a Mesh or a path, not {type(source).__name__}."
        )
    if source.faces is None:
        raise MeshFlowError(f"The {role} has no faces. Two meshes are needed, not point clouds.")
    mesh = Triangles(source.points.astype(np.float64), source.faces.astype(np.int64, copy=False))
    if not np.isfinite(_box(mesh)).all():
        raise MeshFlowError(f"The {role} has vertices whose coordinates are not finite numbers.")
    if not face_areas(*mesh).any():
        raise MeshFlowError(f"The {role}'s faces have no area.")
    return mesh


def _box(mesh: Triangles) -> Floats:
    """The lowest and highest corner of the faces. Loose vertices are no part of the surface."""
    corners = mesh.vertices[vertices_of(mesh.faces, len(mesh.vertices))]
    return np.stack([corners.min(axis=0), corners.max(axis=0)])


def _size(box: Floats) -> float:
    return float((box[1] - box[0]).max())


def _check_aligned(truth: Floats, result: Floats) -> None:
    ratio = _size(result) / _size(truth)
    if not 1 / MOST_SIZE_RATIO <= ratio <= MOST_SIZE_RATIO:
        raise MeshFlowError(
            f"The result is {ratio:.4g} times the size of the truth. They must have the same units."
        )
    gap = length(np.maximum(result[0] - truth[1], truth[0] - result[1]).clip(0))
    if gap > MOST_GAP * _size(truth):
        raise MeshFlowError(
            f"The result is {gap:,.6g} units from the truth. They must have the same origin."
        )
