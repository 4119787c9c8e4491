"""Decodes the centres, opacity and colours of Gaussian splats."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import MeshFlowError
from ..paint import Colours, to_bytes
from ..shape import Shape
from .pile import BLOCK

SPLAT_PROPERTIES = ("f_dc_0", "scale_0", "rot_0")
BASE_COLOUR = ("f_dc_0", "f_dc_1", "f_dc_2")
CONSTANT_HARMONIC = 0.28209479177387814  # 1 / (2 sqrt(pi))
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


def decode_colours(harmonics: NDArray[Any]) -> Colours:
    """The part that is the same from every side. Splats are fitted to sRGB photographs."""
    return to_bytes(harmonics.astype(np.float32) * CONSTANT_HARMONIC + 0.5)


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
    rgba = vertex["packed_color"].astype(">u4").view(np.uint8).reshape(-1, 4)
    colours = rgba[:, :3].copy()
    for channel, name in zip(colours.T, "rgb", strict=True):
        if f"min_{name}" in chunk and f"max_{name}" in chunk:  # Older files have no colour box.
            dark, bright = (chunk[f"{end}_{name}"].astype(np.float32) for end in ("min", "max"))
            values = np.repeat((bright - dark) / 255, CHUNK_SIZE)[: len(packed)] * channel
            values += np.repeat(dark, CHUNK_SIZE)[: len(packed)]
            for at in range(0, len(packed), BLOCK):
                channel[at : at + BLOCK] = to_bytes(values[at : at + BLOCK])
    return Shape(points, opacity=rgba[:, 3].astype(np.float32) / 255, colours=colours)
