"""The input to a generation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import MeshFlowError
from .limits import check_size


class Shape:
    """A point cloud, or with `faces` a triangle mesh, in any units and axes. Never modified.

    Gaussian splats have an `opacity`: (n,) floats from 0 to 1, with the faint ones still in.
    """

    def __init__(
        self,
        points: ArrayLike,
        normals: ArrayLike | None = None,
        faces: ArrayLike | None = None,
        opacity: ArrayLike | None = None,
    ) -> None:
        self.points = _triples("points", points, "fiu")
        self.normals = None if normals is None else _triples("normals", normals, "fiu")
        self.faces = None if faces is None or not np.size(faces) else _triples("faces", faces, "iu")
        self.opacity = None if opacity is None else _opacity(opacity, len(self.points))
        check_size(len(self.points), 0 if self.faces is None else len(self.faces))
        if self.normals is not None and len(self.normals) != len(self.points):
            raise MeshFlowError(
                f"There are {len(self.normals):,} normals for {len(self.points):,} points."
            )
        if self.faces is not None and (
            self.faces.min() < 0 or self.faces.max() >= len(self.points)
        ):
            raise MeshFlowError("A face uses a vertex that does not exist.")


def join_placed(placed: list[tuple[Shape, NDArray[Any]]]) -> Shape:
    """One shape from several, each moved by its 4 x 4 matrix."""
    check_size(
        sum(len(piece.points) for piece, _ in placed),
        sum(len(piece.faces) for piece, _ in placed if piece.faces is not None),
    )
    pieces = [_moved(piece, matrix) for piece, matrix in placed]
    if len(pieces) == 1:
        return pieces[0]
    starts = np.cumsum([0, *(len(piece.points) for piece in pieces)])
    faces = [
        p.faces + start for p, start in zip(pieces, starts, strict=False) if p.faces is not None
    ]
    normals = [piece.normals for piece in pieces if piece.normals is not None]
    opacity = None
    if any(piece.opacity is not None for piece in pieces):
        opacity = np.concatenate(
            [np.ones(len(p.points), np.float32) if p.opacity is None else p.opacity for p in pieces]
        )
    return Shape(
        np.vstack([piece.points for piece in pieces]),
        np.vstack(normals) if len(normals) == len(pieces) else None,
        np.vstack(faces) if faces else None,
        opacity,
    )


def _moved(piece: Shape, matrix: NDArray[Any]) -> Shape:
    if np.allclose(matrix, np.eye(4), rtol=0, atol=1e-12):
        return piece  # Saves copying a huge scan.
    linear = matrix[:3, :3]
    normals = None if piece.normals is None else piece.normals @ np.linalg.pinv(linear)
    faces = piece.faces
    if faces is not None and np.linalg.det(linear) < 0:
        faces = faces[:, ::-1]
    return Shape(piece.points @ linear.T + matrix[:3, 3], normals, faces, piece.opacity)


def _triples(name: str, values: ArrayLike, kinds: str) -> NDArray[Any]:
    expected = f"The {name} must be an (n, 3) array of {'' if 'f' in kinds else 'whole '}numbers"
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise MeshFlowError(f"{expected}.") from error
    if array.shape[1:] != (3,) or array.dtype.kind not in kinds:
        raise MeshFlowError(f"{expected}, not {array.dtype} of shape {array.shape}.")
    return array


def _opacity(values: ArrayLike, count: int) -> NDArray[np.floating[Any]]:
    expected = f"The opacity must be a number from 0 to 1 for each of the {count:,} points."
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise MeshFlowError(expected) from error
    if array.shape != (count,) or array.dtype.kind not in "fiub":
        raise MeshFlowError(expected)
    if not ((array >= 0) & (array <= 1)).all():
        raise MeshFlowError(expected)
    return array if array.dtype.kind == "f" else array.astype(np.float32)
