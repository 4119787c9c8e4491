"""Lists the buffers, material libraries and textures that belong to a model."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from .gltf import open_document
from .mtl import libraries, library_names, map_names
from .ply_header import read_header


def side_names(path: Path) -> list[tuple[Path, str]]:
    """Each name as it is written, after the folder that it starts from. They may not exist."""
    with suppress(Exception):  # A damaged model is reported when it is read.
        match path.suffix.lower():
            case ".obj":
                maps = [pair for library in libraries(path) for pair in _maps(library)]
                return [(path.parent, name) for name in library_names(path)] + maps
            case ".mtl":
                return _maps(path)
            case ".ply":
                with path.open("rb") as file:
                    return [(path.parent, name) for name in read_header(file).textures]
            case ".gltf" | ".glb":
                document = open_document(path)[0]
                entries = [*document.get("buffers", []), *document.get("images", [])]
                uris = [entry["uri"] for entry in entries if "uri" in entry]
                return [(path.parent, unquote(uri)) for uri in uris if not uri.startswith("data:")]
    return []


def _maps(library: Path) -> list[tuple[Path, str]]:
    return [(library.parent, name) for name in map_names(library)]
