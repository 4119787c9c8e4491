"""Decodes the centres and opacity of Gaussian splats."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import MeshFlowError
from ..shape import Shape

SPLAT_PROPERTIES = ("f_dc_0", "scale_0", "rot_0")
CHUNK_SIZE = 256
POSITION_BITS = {"x": (21, 11), "y": (11, 10), "z": (0, 11)}  # The lowest bit, and how many.


def decode_opacity(stored: NDArray[Any], properties: Container[str]) -> NDArray[np.float32]:
    """From 0 to 1. Splats store a logit, and other clouds a fraction, a percentage or a byte."""
    values = np.clip(stored.astype(np.float32), -255, 255)
    if any(name in properties for name in SPLAT_PROPERTIES) or (values < 0).any():
        values = (1 + np.tanh(values / 2)) / 2  # The logistic function, without overflow.
    elif (values > 1).any():
        values /= np.nanmax(values)
    return np.nan_to_num(values)


def unpack_splats(vertex: Mapping[str, NDArray[Any]], chunk: Mapping[str, NDArray[Any]]) -> Shape:
    """SuperSplat's layout: each chunk has a box, and its splats store fractions of that box."""
    packed = vertex["packed_position"].astype(np.uint32)
    if len(chunk.get("min_x", ())) * CHUNK_SIZE < len(packed):
        raise MeshFlowError("it has too few chunks for its compressed splats")
    points = np.empty((len(packed), 3))
    for column, (axis, (shift, bits)) in zip(points.T, POSITION_BITS.items(), strict=True):
        low, high = (chunk[f"{end}_{axis}"].astype(np.float64) for end in ("min", "max"))
        steps = 2**bits - 1
        column[:] = (packed >> shift) & steps
        column *= np.repeat((high - low) / steps, CHUNK_SIZE)[: len(packed)]
        column += np.repeat(low, CHUNK_SIZE)[: len(packed)]
    alpha = vertex["packed_color"].astype(np.uint32) & 255
    return Shape(points, opacity=alpha.astype(np.float32) / 255)
