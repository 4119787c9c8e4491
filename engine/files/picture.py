"""Reads a picture from a file, an array or a Pillow image."""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from ..errors import MeshFlowError, first_line
from ..picture import Picture, Pixels
from .pixels import as_bytes, reduced_size, standard_pixels, texture_pixels

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".webp")
FORMATS = ("PNG", "JPEG", "WEBP")  # Told by content: saved web pictures often have wrong suffixes.
TEXTURE_FORMATS = (*FORMATS, "BMP", "TIFF", "TGA")
MIN_PIXELS = 64
MAX_PIXELS = 80_000_000
LIMIT = f"the limit is {MAX_PIXELS // 10**6} megapixels"

PictureSource = Picture | Image.Image | NDArray[Any] | str | os.PathLike[str]


def read_picture(path: str | os.PathLike[str]) -> Picture:
    """Upright, in sRGB, and reduced to at most 2,048 pixels on its long side."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About damaged metadata, and sizes that we refuse
            with Image.open(path, formats=FORMATS) as image:
                _check_size(*image.size)
                image.draft(None, reduced_size(*image.size))  # JPEG can decode at a smaller scale.
                return Picture(standard_pixels(image))
    except Exception as error:  # Decoders meet a damaged file with errors of every type.
        reason = _reason(Path(path), error).rstrip(".")
        raise MeshFlowError(f"Cannot read {os.fspath(path)!r}: {reason}.") from error


def read_texture(file: Path | BinaryIO) -> Pixels | None:
    """Reduced like a picture. None if it cannot be read: a mesh is worth having without it."""
    with suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with Image.open(file, formats=TEXTURE_FORMATS) as image:
            image.draft(None, reduced_size(*image.size))
            if image.width * image.height <= MAX_PIXELS:
                return texture_pixels(image)
    return None


def as_picture(source: PictureSource) -> Picture:
    """Arrays are (h, w) or (h, w, 1 to 4), sRGB, top row first: uint8, uint16 or floats 0..1."""
    if isinstance(source, Picture):
        return source
    if isinstance(source, str | os.PathLike):
        return read_picture(source)
    try:
        image = _from_array(source) if isinstance(source, np.ndarray) else source
        if not isinstance(image, Image.Image):
            kind = type(source).__name__
            raise MeshFlowError(f"it must be a path, an array or a Pillow image, not {kind}")
        _check_size(*image.size)
        return Picture(standard_pixels(image))
    except (OSError, ValueError) as error:  # A Pillow image reads its file only when it is used.
        raise MeshFlowError(f"Cannot use the picture: {first_line(error)}.") from error


def _from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim not in (2, 3) or array.shape[2:] > (4,) or not array.size:
        raise MeshFlowError(f"its shape must be (h, w) or (h, w, 1 to 4), not {array.shape}")
    _check_size(array.shape[1], array.shape[0])
    return Image.fromarray(as_bytes(array[..., 0] if array.shape[2:] == (1,) else array))


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MeshFlowError(f"it is {width:,} by {height:,} pixels, and {LIMIT}")
    if width * height < MIN_PIXELS:
        raise MeshFlowError(f"it is only {width} by {height} pixels")


def _reason(path: Path, error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"it is too large, and {LIMIT}"
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    if isinstance(error, UnidentifiedImageError):
        is_empty = path.stat().st_size == 0
        return "the file is empty" if is_empty else "it is not a valid PNG, JPEG or WebP file"
    if isinstance(error, MeshFlowError) or getattr(error, "errno", None):
        return "it is a folder" if os.path.isdir(path) else first_line(error)  # noqa: PTH112 (never raises)
    return f"it is damaged or incomplete ({first_line(error)})"
