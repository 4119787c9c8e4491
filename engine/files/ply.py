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
from ..shape import Shape
from .columns import Columns, cloud_from_names
from .pile import Pile
from .ply_header import Element, read_header
from .ply_rows import SIZES, binary_blocks, text_blocks
from .polygons import as_indices, triangulate
from .splats import unpack_splats
from .text import Text

CORNER_LISTS = "vertex_indices", "vertex_index"


def read_ply(path: Path) -> Shape:
    with path.open("rb") as file:
        header = read_header(file)
        if header.order:
            return _read_elements(header.elements, partial(binary_blocks, file, order=header.order))
        with Text(file, header.line_count) as text:
            return _read_elements(header.elements, partial(text_blocks, text))


def _read_elements(elements: list[Element], read: Callable[[Element], Iterable[Columns]]) -> Shape:
    elements = [element for element in elements if element.count and element.properties]
    unread = {item.name: item.count for item in elements if item.name in ("vertex", "face")}
    if "vertex" not in unread:
        raise MeshFlowError("it has no vertices")
    check_size(unread["vertex"], unread.get("face", 0))
    chunks: Columns = {}
    polygons: Columns = {}
    for element in elements:
        names = [item.name for item in element.properties]
        if element.name == "vertex" and "packed_position" in names:
            cloud = unpack_splats(_gather(read(element)), chunks)
        elif element.name == "vertex":
            cloud = cloud_from_names(read(element))
        elif element.name == "chunk":
            chunks = _gather(read(element))
        elif element.name == "face":
            lists = [item.name for item in element.properties if item.size_code]
            corners = next((name for name in CORNER_LISTS if name in lists), "")
            if not corners:
                raise MeshFlowError("its faces have no list of vertices")
            polygons = _gather(
                {"sizes": as_indices(block[corners + SIZES]), "corners": as_indices(block[corners])}
                for block in read(element)
            )
        else:
            deque(read(element), maxlen=0)
        unread.pop(element.name, None)
        if not unread:
            break  # What follows, such as a range grid or a splat's colours, is not needed.
    if not polygons:
        return cloud
    faces = triangulate(cloud.points, polygons["sizes"], polygons["corners"])
    return Shape(cloud.points, cloud.normals, faces)


def _gather(blocks: Iterable[Columns]) -> Columns:
    piles: dict[str, Pile] = defaultdict(Pile)
    for block in blocks:
        for name, values in block.items():
            piles[name].add(values)
    return {name: pile.array() for name, pile in piles.items()}
