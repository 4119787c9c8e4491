"""The input to a generation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import MeshFlowError
from .limits import check_size
from .paint import Colours, Paint, check_colours, join_colours, join_paints


class Shape:
    """A point cloud, or with `faces` a triangle mesh, in any units and axes. Never modified.

    Gaussian splats have an `opacity`: (n,) floats from 0 to 1, with the faint ones still in.
    `colours` are (n, 3) sRGB, as uint8 or floats from 0 to 1. A fourth column is ignored.
    `paint` has the colours of faces and their corners, and textures.
    """

    def __init__(
        self,
        points: ArrayLike,
        normals: ArrayLike | None = None,
        faces: ArrayLike | None = None,
        opacity: ArrayLike | None = None,
        colours: ArrayLike | None = None,
        paint: Paint | None = None,
    ) -> None:
        self.points = _triples("points", points, "fiu")
        self.normals = None if normals is None else _triples("normals", normals, "fiu")
        self.faces = None if faces is None or not np.size(faces) else _triples("faces", faces, "iu")
        self.opacity = None if opacity is None else _opacity(opacity, len(self.points))
        self.colours = None if colours is None else _colours(colours, len(self.points))
        self.paint = None if self.faces is None else paint
        if self.faces is not None and paint is not None:
            paint.check(len(self.faces))
        check_size(len(self.points), 0 if self.faces is None else len(self.faces))
        if self.normals is not None and len(self.normals) != len(self.points):
            raise MeshFlowError(
                f"There are {len(self.normals):,} normals for {len(self.points):,} points."
            )
        if self.faces is not None and (
            self.faces.min() < 0 or self.faces.max() >= len(self.points)
        ):
            raise MeshFlowError("A face uses a vertex that does not exist.")

    def with_normals(self, normals: ArrayLike | None) -> "Shape":
        return Shape(self.points, normals, self.faces, self.opacity, self.colours, self.paint)

    def coloured_points(
        self, count: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.floating[Any]], NDArray[np.floating[Any]]] | None:
        """Up to `count` finite points and their sRGB colours from 0 to 1, if it has any.

        They are even by area on a mesh, and leave out faint splats.
        """
        if self.colours is None and self.paint is None:
            return None
        from .prepare.coloured import draw_coloured  # It needs scipy, and this module.

        return draw_coloured(self, count, rng)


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
    face_counts = [0 if piece.faces is None else len(piece.faces) for piece in pieces]
    return Shape(
        np.vstack([piece.points for piece in pieces]),
        np.vstack(normals) if len(normals) == len(pieces) else None,
        np.vstack(faces) if faces else None,
        opacity,
        join_colours([p.colours for p in pieces], [p.points.shape for p in pieces]),
        join_paints([piece.paint for piece in pieces], face_counts),
    )


def _moved(piece: Shape, matrix: NDArray[Any]) -> Shape:
    if np.allclose(matrix, np.eye(4), rtol=0, atol=1e-12):
        return piece  # Saves copying a huge scan.
    linear = matrix[:3, :3]
    normals = None if piece.normals is None else piece.normals @ np.linalg.pinv(linear)
    faces, paint = piece.faces, piece.paint
    if faces is not None and np.linalg.det(linear) < 0:
        faces, paint = faces[:, ::-1], paint and paint.flipped()
    points = piece.points @ linear.T + matrix[:3, 3]
    return Shape(points, normals, faces, piece.opacity, piece.colours, paint)


def _triples(name: str, values: ArrayLike, kinds: str) -> NDArray[Any]:
    expected = f"The {name} must be an (n, 3) array of {'' if 'f' in kinds else 'whole '}numbers"
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise MeshFlowError(f"{expected}.") from error
    if array.shape[1:] != (3,) or array.dtype.kind not in kinds:
        raise MeshFlowError(f"{expected}, not {array.dtype} of shape {array.shape}.")
    return array


def _colours(values: ArrayLike, count: int) -> Colours:
    has_alpha = isinstance(values, np.ndarray) and values.shape[1:] == (4,)
    colours = _triples("colours", np.asarray(values)[:, :3] if has_alpha else values, "fiu")
    if len(colours) != count:
        raise MeshFlowError(f"There are {len(colours):,} colours for {count:,} points.")
    check_colours(colours)
    return colours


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
