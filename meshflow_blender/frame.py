"""The coordinates that an object is meshed in."""

import bpy
import numpy as np
from numpy.typing import NDArray

from ..engine import MeshFlowError


class Frame:
    """An object's own axes, which the model reads best, at its true size in the scene."""

    def __init__(self, source: bpy.types.Object) -> None:
        location, rotation, scale = source.matrix_world.decompose()
        if not all(scale):
            raise MeshFlowError("Its scale is zero along an axis.")
        # Any shear is left out here, as an object without a parent cannot have it.
        self.placement = source.matrix_world.LocRotScale(location, rotation, scale)
        self.stretch: NDArray[np.float64] = np.abs(np.array(scale))
        self.from_world = np.linalg.inv(np.array(self.placement, float) / [*self.stretch, 1])
        # Importers leave a Y-up file's data as it is, and stand the object up by turning it.
        height = rotation.to_matrix()[2]
        self.up = "y" if height.y > abs(height.z) else "z"
