"""Copies Blender's data out in bulk.

With the exact storage type `foreach_get` is one memory copy. With any other it is 100 times slower.
"""

from typing import Any, TypeAlias

import bpy
import numpy as np
from numpy.typing import DTypeLike, NDArray

Geometry: TypeAlias = bpy.types.Mesh | bpy.types.PointCloud
LAYOUTS: dict[str, tuple[str, tuple[int, ...], DTypeLike]] = {
    "FLOAT": ("value", (), np.float32),
    "INT": ("value", (), np.int32),
    "FLOAT2": ("vector", (2,), np.float32),
    "FLOAT_VECTOR": ("vector", (3,), np.float32),
    "FLOAT_COLOR": ("color", (4,), np.float32),
    "BYTE_COLOR": ("color", (4,), np.float32),
}


def read_all(items: Any, field: str, shape: tuple[int, ...], kind: DTypeLike) -> NDArray[Any]:
    values = np.empty((len(items), *shape), kind)
    items.foreach_get(field, values.ravel())
    return values


def read_attribute(data: Geometry, name: str, domain: str, *types: str) -> NDArray[Any] | None:
    attribute = data.attributes.get(name)
    if attribute is None or attribute.domain != domain or attribute.data_type not in types:
        return None
    return read_all(attribute.data, *LAYOUTS[attribute.data_type])
