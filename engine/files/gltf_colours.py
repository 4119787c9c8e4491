"""Reads glTF's vertex colours and base colours. Whatever is damaged is left out."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from ..geometry import Floats
from ..paint import Colours, Material, Paint, to_bytes, to_srgb
from ..shape import Shape
from .beside import Texture, embedded_texture, texture_file
from .gltf_buffers import Buffers, decode_data
from .gltf_document import LARGEST_VALUE, Document
from .pile import BLOCK

TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5126: "<f4"}
CLAMP_TO_EDGE = 33071
DAMAGE = LookupError, TypeError, ValueError, AttributeError, OverflowError, OSError


class Painter:
    def __init__(self, document: Document, buffers: Buffers, folder: Path) -> None:
        self._document, self._buffers, self._folder = document, buffers, folder
        self._materials: dict[int, Material] = {}
        self._images: dict[int, Texture | None] = {}

    def painted(self, piece: Shape, primitive: Document) -> Shape:
        attributes, count = primitive["attributes"], len(piece.points)
        colours = paint = None
        with suppress(*DAMAGE):
            colours = self._vertex_colours(attributes["COLOR_0"], count)
        with suppress(*DAMAGE):
            material, uvs = self._material(primitive["material"]), None
            if material.texture is not None and piece.faces is not None:
                with suppress(*DAMAGE):
                    uvs = self._uvs(primitive, count)[piece.faces]
            if material.colour is not None or uvs is not None:
                paint = Paint(uvs=uvs, materials=[material])
        return Shape(piece.points, faces=piece.faces, colours=colours, paint=paint)

    def _vertex_colours(self, index: int, count: int) -> Colours:
        stored, largest = self._accessor(index, count, 3)
        colours = np.empty((count, 3), np.uint8)
        for at in range(0, count, BLOCK):
            linear = stored[at : at + BLOCK].astype(np.float32) / largest
            colours[at : at + BLOCK] = to_bytes(to_srgb(linear))
        return colours

    def _uvs(self, primitive: Document, count: int) -> Floats:
        use = self._base(primitive["material"])[1]
        change = use.get("extensions", {}).get("KHR_texture_transform", {})
        layer = change.get("texCoord", use.get("texCoord", 0))
        stored, largest = self._accessor(primitive["attributes"][f"TEXCOORD_{layer}"], count, 2)
        cos, sin = np.cos(angle := float(change.get("rotation", 0))), np.sin(angle)
        uvs = (stored / largest * change.get("scale", 1)) @ np.array([[cos, -sin], [sin, cos]])
        # glTF counts from the top of the texture.
        return ((uvs + change.get("offset", 0)) * [1, -1] + [0, 1]).astype(np.float32)

    def _accessor(self, index: int, count: int, width: int) -> tuple[NDArray[Any], int]:
        """A view of its first `width` columns, and the value that stands for 1."""
        accessor = self._document["accessors"][index]
        kind = np.dtype(TYPES[accessor["componentType"]])
        stored_width = {"VEC2": 2, "VEC3": 3, "VEC4": 4}[accessor["type"]]
        view, offset = accessor["bufferView"], accessor.get("byteOffset", 0)
        stride = self._document["bufferViews"][view].get("byteStride", stored_width * kind.itemsize)
        data = self._buffers.view(view)
        if accessor["count"] != count or stored_width < width or offset < 0 or not len(data):
            raise ValueError("the accessor does not fit its primitive")
        is_scaled = accessor.get("normalized") or width == 3
        largest = LARGEST_VALUE.get(accessor["componentType"], 1) if is_scaled else 1
        return np.ndarray((count, width), kind, data, offset, (stride, kind.itemsize)), largest

    def _base(self, index: int) -> tuple[Any, Any]:
        """A material's colour factor, and how it uses a texture."""
        material = self._document["materials"][index]
        if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
            return older.get("diffuseFactor"), older.get("diffuseTexture")
        usual = material.get("pbrMetallicRoughness", {})
        return usual.get("baseColorFactor"), usual.get("baseColorTexture")

    def _material(self, index: int) -> Material:
        if index not in self._materials:
            factor, use = self._base(index)
            colour, texture, repeats = None, None, True
            with suppress(*DAMAGE):
                colour = to_srgb(np.array(factor[:3], float).reshape(3))
            with suppress(*DAMAGE):
                entry = self._document["textures"][use["index"]]
                webp = entry.get("extensions", {}).get("EXT_texture_webp", entry)
                texture = self._image(webp["source"])
                repeats = self._document["samplers"][entry["sampler"]]["wrapS"] != CLAMP_TO_EDGE
            self._materials[index] = Material(colour, texture, repeats)
        return self._materials[index]

    def _image(self, index: int) -> Texture | None:
        if index not in self._images:
            image = self._document["images"][index]
            if "uri" not in image:  # Copied, so that the whole buffer need not be kept.
                data = bytes(self._buffers.view(image["bufferView"]))
                self._images[index] = embedded_texture(data)
            elif image["uri"].startswith("data:"):
                self._images[index] = embedded_texture(decode_data(image["uri"]))
            else:
                self._images[index] = texture_file(self._folder, unquote(image["uri"]))
        return self._images[index]
