"""Brings a Pillow image of any mode, size, orientation and colour space to one form."""

from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps

from ..errors import MeshFlowError
from ..picture import Pixels

LONGEST_SIDE = 2048
STRIP_PIXELS = 2**20  # Converted at a time, so that a large picture is never copied whole
OVERSHOOT = 0.25  # How far filters may push floats beyond 0..1


def standard_pixels(image: Image.Image) -> Pixels:
    """(h, w, 4) upright sRGB with straight alpha. `image` is left as it is."""
    image.load()
    small = _to_srgb(_reduce(image), image.info.get("icc_profile"))
    small.info = {}
    small.getexif()[ExifTags.Base.Orientation] = _orientation(image)
    ImageOps.exif_transpose(small, in_place=True)
    return np.array(small)


def texture_pixels(image: Image.Image) -> Pixels:
    """(h, w, 3) as stored: renderers ignore a texture's orientation and profile."""
    opaque = image.convert("RGB") if image.mode in ("RGBA", "LA", "P") else image
    return np.array(_reduce(opaque).convert("RGB"))


def reduced_size(width: int, height: int) -> tuple[int, int]:
    scale = min(LONGEST_SIDE / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def as_bytes(values: NDArray[Any]) -> Pixels:
    """Scales 16-bit integers, and floats in 0..1, to 0..255."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if values.dtype == np.uint8:
        return values
    if kind != "f" and (kind, size) != ("u", 2):
        raise MeshFlowError(f"its values must be uint8, uint16 or floats, not {values.dtype}")
    if kind == "f" and not -OVERSHOOT <= values.min() <= values.max() <= 1 + OVERSHOOT:
        found = f"{values.min():g} to {values.max():g}"
        raise MeshFlowError(f"its floats must be from 0 to 1, not {found}")
    scale, rows = 255 if kind == "f" else 1 / 257, max(STRIP_PIXELS // values.shape[1], 1)
    result = np.empty(values.shape, np.uint8)
    for top in range(0, len(values), rows):
        strip = values[top : top + rows].astype(np.float32) * scale
        result[top : top + rows] = strip.round().clip(0, 255)
    return result


def _reduce(image: Image.Image) -> Image.Image:
    """Averages whole blocks a strip at a time, and then resamples what is left."""
    size = reduced_size(*image.size)
    if size == image.size:
        return _plain(image)
    width, height = image.size
    factor = max(width, height) // LONGEST_SIDE
    rows = factor * max(STRIP_PIXELS // (width * factor), 1)
    mode = _plain(image.crop((0, 0, 1, 1))).mode
    blocks = Image.new(mode, (-(-width // factor), -(-height // factor)))
    for top in range(0, height, rows):
        strip = _plain(image.crop((0, top, width, min(top + rows, height))))
        blocks.paste(strip.reduce(factor), (0, top // factor))
    # Pillow weighs colours by their alpha in both steps, so hidden ones do not bleed out.
    return blocks.resize(size, Image.Resampling.BICUBIC, (0, 0, width / factor, height / factor))


def _plain(image: Image.Image) -> Image.Image:
    """A copy in L, LA, RGB, RGBA or CMYK, with any transparent colour turned into alpha."""
    key = image.info.get("transparency")
    if image.mode == "F" or image.mode.startswith("I"):  # Pillow's own conversion would clip.
        values = np.asarray(image)
        grey = as_bytes(values.clip(0, 65535).astype(np.uint16) if image.mode == "I" else values)
        layers = grey if key is None else np.dstack([grey, (values != key) * np.uint8(255)])
        return Image.fromarray(layers)
    if image.mode == "CMYK":
        return image.copy()
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    return image.convert(f"{mode}A" if image.has_transparency_data else mode)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """RGBA. A damaged profile, or one for another mode, is ignored, as viewers do."""
    if not profile:
        return image.convert("RGBA")
    colours = image.convert(image.mode.removesuffix("A"))
    try:
        srgb = ImageCms.createProfile("sRGB")
        transform = ImageCms.buildTransform(BytesIO(profile), srgb, colours.mode, "RGB")
        result = transform.apply(colours).convert("RGBA")
    except ImageCms.PyCMSError:
        return image.convert("RGBA")
    if image.mode.endswith("A"):
        result.putalpha(image.getchannel("A"))
    return result


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Damaged EXIF raises errors of many types, and the pixels are still good.
        return 1
