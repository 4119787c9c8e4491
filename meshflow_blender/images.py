"""Reads the pixels of any image: a file, or one that is packed, generated or painted on."""

from collections.abc import Callable
from functools import cache

import bpy
import numpy as np

from ..engine import MeshFlowError
from ..engine.paint import to_bytes, to_srgb
from ..engine.picture import Pixels

STRIP_ROWS = 64  # Converted at a time, so that a large image is never copied whole again


def has_pixels(image: bpy.types.Image | None) -> bool:
    return image is not None and all(image.original.size)


def read_image(image: bpy.types.Image) -> Callable[[], Pixels]:
    """Copies now. The function gives (h, w, 4) sRGB with straight alpha, the top row first."""
    if not has_pixels(image):
        raise MeshFlowError("Its image has no pixels. The file may be missing, or damaged.")
    width, height = image.size
    values = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(values.ravel())
    # Blender keeps byte images as the file has them, and float ones linear and premultiplied.
    is_linear = image.is_float and not image.colorspace_settings.is_data
    has_alpha = image.channels == 4 and image.alpha_mode not in ("NONE", "CHANNEL_PACKED")

    @cache
    def convert() -> Pixels:
        pixels = np.full((height, width, 4), 255, np.uint8)
        for top in range(0, height, STRIP_ROWS):
            strip, target = values[::-1][top : top + STRIP_ROWS], pixels[top : top + STRIP_ROWS]
            colours, alpha = strip[..., :3], strip[..., 3:]
            if has_alpha:
                target[..., 3:] = to_bytes(alpha)
            if is_linear:
                colours = to_srgb(colours / alpha.clip(1e-4, 1) if has_alpha else colours)
            target[..., :3] = to_bytes(colours)
        return pixels

    return convert
