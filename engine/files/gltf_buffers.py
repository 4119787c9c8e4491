"""Loads a glTF file's buffers, each when it is first needed."""

import base64
from pathlib import Path
from urllib.parse import unquote

from ..errors import MeshFlowError, first_line
from ..limits import MAX_FILE_BYTES
from .beside import under
from .gltf_document import Document


class Buffers:
    def __init__(self, document: Document, folder: Path, attached: memoryview) -> None:
        self._document, self._folder, self._attached = document, folder, attached
        self._loaded: dict[int, memoryview] = {}

    def view(self, index: int) -> memoryview:
        view = self._document["bufferViews"][index]
        return self._buffer(view["buffer"])[view.get("byteOffset", 0) :][: view["byteLength"]]

    def _buffer(self, index: int) -> memoryview:
        if index not in self._loaded:
            buffer = self._document["buffers"][index]
            data = memoryview(self._load(buffer["uri"])) if "uri" in buffer else self._attached
            if len(data) < buffer["byteLength"]:
                raise MeshFlowError("its geometry is cut short")
            self._loaded[index] = data
        return self._loaded[index]

    def _load(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return decode_data(uri)
        name = unquote(uri).replace("\\", "/")
        if (path := under(self._folder, name)) is None:
            raise MeshFlowError(f"it refers to {uri[:80]!r}, which is outside its folder")
        if not path.is_file():
            raise MeshFlowError(f"its geometry is in {name[:80]!r}, which is missing")
        if path.stat().st_size + sum(map(len, self._loaded.values())) > MAX_FILE_BYTES:
            limit = MAX_FILE_BYTES >> 30
            raise MeshFlowError(f"its buffers are larger than the limit of {limit} GiB")
        try:
            return path.read_bytes()
        except OSError as error:
            raise MeshFlowError(f"{name[:80]!r}: {first_line(error)}") from error


def decode_data(uri: str) -> bytes:
    return base64.b64decode(uri.partition(",")[2])
