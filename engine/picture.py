"""A picture of an object."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .errors import MeshFlowError

Pixels = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Pixels  # (h, w, 4) sRGB with straight alpha, the top row first

    def __post_init__(self) -> None:
        pixels = self.pixels
        is_bytes = isinstance(pixels, np.ndarray) and pixels.dtype == np.uint8
        if not is_bytes or pixels.shape[2:] != (4,) or not pixels.size:
            raise MeshFlowError("A Picture holds (h, w, 4) uint8. Use as_picture for other forms.")

    def over_white(self) -> Pixels:
        """(h, w, 3), as it looks on a white page."""
        ink = (255 - self.pixels[..., :3]) * self.pixels[..., 3:].astype(np.uint16)
        return (255 - (ink + 127) // 255).astype(np.uint8)
