"""Reads the points, faces or Gaussian splats of a PLY file.

trimesh cannot read the binary files with mixed polygons that Blender exports, and plyfile takes
seconds over a text scan.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from ..errors import MeshFlowError
from ..limits import check_size
from ..paint import Material
from ..shape import Shape
from .beside import texture_file
from .columns import Columns, cloud_from_names
from .pile import Pile
from .ply_faces import Faces
from .ply_header import Element, read_header
from .ply_rows import binary_blocks, text_blocks
from .splats import unpack_splats
from .text import Text


def read_ply(path: Path) -> Shape:
    with path.open("rb") as file:
        header = read_header(file)
        textures = [Material(texture=texture_file(path.parent, name)) for name in header.textures]
        if header.order:
            read = partial(binary_blocks, file, order=header.order)
            return _read_elements(header.elements, read, textures)
        with Text(file, header.line_count) as text:
            return _read_elements(header.elements, partial(text_blocks, text), textures)


def _read_elements(
    elements: list[Element], read: Callable[[Element], Iterable[Columns]], textures: list[Material]
) -> Shape:
    elements = [element for element in elements if element.count and element.properties]
    unread = {item.name: item.count for item in elements if item.name in ("vertex", "face")}
    if "vertex" not in unread:
        raise MeshFlowError("it has no vertices")
    check_size(unread["vertex"], unread.get("face", 0))
    chunks: Columns = {}
    faces = None
    for element in elements:
        names = [item.name for item in element.properties]
        if element.name == "vertex" and "packed_position" in names:
            cloud = unpack_splats(_gather(read(element)), chunks)
        elif element.name == "vertex":
            cloud = cloud_from_names(read(element))
        elif element.name == "chunk":
            chunks = _gather(read(element))
        elif element.name == "face":
            faces = Faces(element, read(element), any(item.texture for item in textures))
        else:
            deque(read(element), maxlen=0)
        unread.pop(element.name, None)
        if not unread:
            break  # What follows, such as a range grid or a splat's highlights, is not needed.
    return cloud if faces is None else faces.on(cloud, textures)


def _gather(blocks: Iterable[Columns]) -> Columns:
    piles: dict[str, Pile] = defaultdict(Pile)
    for block in blocks:
        for name, values in block.items():
            piles[name].add(values)
    return {name: pile.array() for name, pile in piles.items()}
