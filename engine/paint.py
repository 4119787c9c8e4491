"""The colours on a mesh's faces. Colours are sRGB everywhere: uint8, or floats from 0 to 1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import MeshFlowError

Colours = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Material:
    """A colour, times a texture: (h, w, 3 or 4) with the top row first.

    A function in its place is called only when colours are wanted, and may find none.
    """

    colour: ArrayLike | None = None
    texture: Colours | Callable[[], Colours | None] | None = None
    repeats: bool = True  # Otherwise the texture's edges stretch outward.


@dataclass(frozen=True, eq=False)
class Paint:
    """Whatever is given multiplies the points' colours, in linear light, as in glTF."""

    corners: Colours | None = None  # (f, 3, 3), or (f, 1, 3) for one colour on each face
    uvs: NDArray[np.floating[Any]] | None = None  # (f, 3, 2), from the texture's bottom left
    materials: Sequence[Material] = ()
    slots: NDArray[np.integer[Any]] | None = None  # (f,) places in `materials`; by default, 0

    def check(self, face_count: int) -> None:
        for name, values, shapes in (
            ("corner colours", self.corners, [(3, 3), (1, 3)]),
            ("UVs", self.uvs, [(3, 2)]),
            ("material slots", self.slots, [()]),
        ):
            allowed = [(face_count, *shape) for shape in shapes]
            if values is not None and np.shape(values) not in allowed:
                raise MeshFlowError(
                    f"The {name} must have shape {allowed[0]}, not {np.shape(values)}."
                )
        if self.corners is not None:
            check_colours(self.corners)

    def flipped(self) -> "Paint":
        """For faces whose corners are reversed."""
        corners, uvs = (None if a is None else a[:, ::-1] for a in (self.corners, self.uvs))
        return Paint(corners, uvs, self.materials, self.slots)


def join_paints(paints: list[Paint | None], face_counts: list[int]) -> Paint | None:
    if not any(paints):
        return None
    known = [paint or Paint() for paint in paints]
    materials: list[Material] = []
    slots = []
    for paint, count in zip(known, face_counts, strict=True):
        own = np.zeros(count, np.int32) if paint.slots is None else paint.slots
        is_known = (own >= 0) & (own < len(paint.materials))
        slots.append(np.where(is_known, own + len(materials), -1))
        materials += paint.materials
    uvs = None
    if any(paint.uvs is not None for paint in known):
        uvs = np.concatenate(
            [
                np.full((count, 3, 2), np.nan, np.float32) if paint.uvs is None else paint.uvs
                for paint, count in zip(known, face_counts, strict=True)
            ]
        )
    corners = join_colours([paint.corners for paint in known], [(n, 3, 3) for n in face_counts])
    return Paint(corners, uvs, materials, np.concatenate(slots))


def join_colours(parts: list[Colours | None], shapes: Sequence[tuple[int, ...]]) -> Colours | None:
    """Parts without colours are white, which changes nothing that it multiplies."""
    if all(part is None for part in parts):
        return None
    return np.concatenate(
        [
            np.broadcast_to(np.uint8(255) if part is None else to_bytes(part), shape)
            for part, shape in zip(parts, shapes, strict=True)
        ]
    )


def check_colours(colours: Colours) -> None:
    if colours.dtype != np.uint8 and colours.size:
        kind, low, high = colours.dtype.kind, colours.min(), colours.max()
        if not 0 <= low <= high <= (1 if kind == "f" else 255):
            raise MeshFlowError(
                "The colours must be floats from 0 to 1 or whole numbers up to 255, "
                f"not {colours.dtype} from {low:g} to {high:g}."
            )


def to_fractions(colours: ArrayLike) -> NDArray[np.floating[Any]]:
    array = np.asarray(colours)
    return array.astype(np.float64) / (1 if array.dtype.kind == "f" else 255)


def to_bytes(colours: Colours) -> NDArray[np.uint8]:
    if colours.dtype.kind == "f":
        colours = np.nan_to_num(colours).clip(0, 1) * 255 + 0.5
    return colours.astype(np.uint8, copy=False)


def to_linear(srgb: NDArray[np.floating[Any]]) -> NDArray[np.floating[Any]]:
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb.clip(0) + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: NDArray[np.floating[Any]]) -> NDArray[np.floating[Any]]:
    """Clipped to 0..1, with NaN as black."""
    linear = np.nan_to_num(linear).clip(0, 1)
    curved = 1.055 * linear ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, linear * 12.92, curved).clip(0, 1)
