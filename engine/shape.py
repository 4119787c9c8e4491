"""The input to a generation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import MeshFlowError
from .limits import check_size


class Shape:
    """A point cloud, or with `faces` a triangle mesh, in any units and axes. Never modified."""

    def __init__(
        self, points: ArrayLike, normals: ArrayLike | None = None, faces: ArrayLike | None = None
    ) -> None:
        self.points = _triples("points", points, "fiu")
        self.normals = None if normals is None else _triples("normals", normals, "fiu")
        self.faces = None if faces is None or not np.size(faces) else _triples("faces", faces, "iu")
        check_size(len(self.points), 0 if self.faces is None else len(self.faces))
        if self.normals is not None and len(self.normals) != len(self.points):
            raise MeshFlowError(
                f"There are {len(self.normals):,} normals for {len(self.points):,} points."
            )
        if self.faces is not None and (
            self.faces.min() < 0 or self.faces.max() >= len(self.points)
        ):
            raise MeshFlowError("A face uses a vertex that does not exist.")


def _triples(name: str, values: ArrayLike, kinds: str) -> NDArray[Any]:
    expected = f"The {name} must be an (n, 3) array of {'' if 'f' in kinds else 'whole '}numbers"
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise MeshFlowError(f"{expected}.") from error
    if array.shape[1:] != (3,) or array.dtype.kind not in kinds:
        raise MeshFlowError(f"{expected}, not {array.dtype} of shape {array.shape}.")
    return array
