"""The coordinates that a source is meshed in."""

import math
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from ..engine import MeshFlowError


@dataclass(frozen=True, eq=False)
class Frame:
    placement: Matrix  # The result's world transform
    stretch: NDArray[np.float64]  # The engine's coordinates over the result's own, by axis
    unit: float = 1  # The size in the scene of one of the engine's units
    up: str = "z"

    @property
    def from_world(self) -> NDArray[Any]:
        return np.linalg.inv(np.array(self.placement, float) / [*self.stretch, 1])


def object_frame(source: bpy.types.Object) -> Frame:
    """An object's own axes, which the model reads best, at its true size in the scene."""
    placement, scale = _without_shear(source.matrix_world)
    # Importers leave a Y-up file's data as it is, and stand the object up by turning it.
    height = placement.decompose()[1].to_matrix()[2]
    return Frame(placement, scale, up="y" if height.y > abs(height.z) else "z")


def empty_frame(empty: bpy.types.Object) -> Frame:
    """Lays the engine's picture, upright about the origin with a long side of 1, on the empty's."""
    pixels = np.array(empty.data.size, float)
    shown = pixels * empty.data.display_aspect
    shown *= empty.empty_display_size / shown.max()
    x, y = (np.array(empty.empty_image_offset) + 0.5) * shown
    lay_flat = Matrix.Translation((x, y, 0)) @ Matrix.Rotation(-math.pi / 2, 4, "X")
    placement, scale = _without_shear(empty.matrix_world @ lay_flat)
    across, upward = shown / pixels * pixels.max()
    # A flat empty's third scale means nothing, so depth follows the other two.
    unit = math.sqrt(across * scale[0] * upward * scale[2])
    return Frame(placement, 1 / np.array([across, unit / scale[1], upward]), unit)


def cursor_frame(scene: bpy.types.Scene) -> Frame:
    return Frame(Matrix.Translation(scene.cursor.location), np.ones(3))


def _without_shear(matrix: Matrix) -> tuple[Matrix, NDArray[np.float64]]:
    """An object without a parent cannot have any. Also gives the size of each axis."""
    location, rotation, scale = matrix.decompose()
    if not all(scale):
        raise MeshFlowError("Its scale is zero along an axis.")
    return Matrix.LocRotScale(location, rotation, scale), np.abs(np.array(scale))
