"""Cuts the squares that the network sees out of a picture."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...errors import MeshFlowError
from ...geometry import Floats, Mask
from .keying import plain_backdrop
from .layout import FILL, SIZE
from .masks import box_of

LONGEST_SIDE = 2048  # Larger pictures are reduced first.
FEWEST_CLEAR = 0.02  # With a smaller share of clear pixels, alpha only rounds the corners.
FAINTEST = 6  # Of 255: the least contrast of a picture that is not blank


class Window(NamedTuple):
    """A square of pixels, which may reach beyond the picture."""

    left: int
    top: int
    side: int

    def around(self, mask: Mask) -> "Window":
        """The window that frames a mask of this one's as training frames objects."""
        low, high = (corner * self.side / len(mask) for corner in box_of(mask))
        side = math.ceil((high - low).max() / FILL)
        top, left = np.rint((low + high - side) / 2).astype(int).tolist()
        return Window(self.left + left, self.top + top, side)

    def is_like(self, other: "Window") -> bool:
        return bool(np.abs(np.subtract(self, other)).max() <= max(1, 0.04 * self.side))


class Canvas:
    def __init__(self, pixels: NDArray[Any]) -> None:
        """`pixels` are (rows, columns, 4) bytes."""
        factor = math.ceil(max(pixels.shape[:2]) / LONGEST_SIDE)
        self.size = np.array(pixels.shape[1::-1]) / factor
        self.image = Image.fromarray(pixels).reduce(factor)
        small = np.asarray(self.image)
        self.backdrop = plain_backdrop(small)
        self.opaque = small[..., 3].max()
        self.silhouette = small[..., 3] > self.opaque // 2
        self.is_cut_out = bool(self.silhouette.mean() < 1 - FEWEST_CLEAR)
        if self.is_cut_out and self.opaque < FAINTEST:
            raise MeshFlowError("The picture is blank: all of it is transparent.")
        if not self.is_cut_out:
            self.image.putalpha(255)
            self.opaque = 255
            if max(np.ptp(small[..., channel]) for channel in range(3)) < FAINTEST:
                raise MeshFlowError("The picture is blank: all of it is one colour.")

    def first_window(self) -> Window:
        if self.is_cut_out:
            return Window(0, 0, len(self.silhouette)).around(self.silhouette)
        width, height = self.image.size
        side = max(width, height)
        return Window((width - side) // 2, (height - side) // 2, side)

    def cut(self, window: Window) -> tuple[Floats, Floats]:
        """(SIZE, SIZE, 3) colours, and how much of each pixel the picture covers."""
        left, top, side = window
        square = self.image.crop((left, top, left + side, top + side))
        pixels = np.asarray(square.resize((SIZE, SIZE), Image.Resampling.BICUBIC), np.float32)
        return pixels[..., :3] / 255, np.minimum(pixels[..., 3] / float(self.opaque), 1)

    def place(self, window: Window, spots: Floats) -> Floats:
        """From a square's rows, columns and depths, in its pixels, to the picture's frame."""
        row, column, depth = ((spots + np.array([0.5, 0.5, 0])) * (window.side / SIZE)).T
        x, z = window.left + column - self.size[0] / 2, self.size[1] / 2 - window.top - row
        return np.column_stack([x, depth, z]) / self.size.max()
