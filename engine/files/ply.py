"""Reads the vertices and faces of a PLY file.

trimesh cannot read the binary files with mixed polygons that Blender exports, and plyfile takes
seconds over a text scan.
"""

import struct
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import MeshFlowError
from ..limits import check_size
from ..shape import Shape
from .polygons import triangulate
from .splats import decode_opacity, unpack_splats

BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
TYPES = {
    name: code
    for code, names in zip(
        "bBhHiIfd",
        ("char int8", "uchar uint8", "short int16", "ushort uint16",
         "int int32", "uint uint32", "float float32", "double float64"),
        strict=True,
    )
    for name in names.split()
}  # fmt: skip

# Each property's values, end to end. A list's sizes are under its name plus SIZES.
Columns = dict[str, NDArray[Any]]
SIZES = " sizes"


class Property(NamedTuple):
    name: str
    code: str
    size_code: str | None  # Only for lists.


@dataclass
class Element:
    count: int
    properties: list[Property] = field(default_factory=list)


def read_ply(path: Path) -> Shape:
    tables: dict[str, Columns] = {}
    with path.open("rb") as file:
        order, elements = _read_header(file)
        counts = {name: element.count for name, element in elements.items() if element.count}
        if "vertex" not in counts:
            raise MeshFlowError("it has no vertices")
        check_size(counts["vertex"], counts.get("face", 0))
        for name in counts:
            if tables.keys() >= counts.keys() & {"vertex", "face"}:
                break  # What follows, such as a scanner's range grid, is not needed.
            try:
                element = elements[name]
                tables[name] = (
                    _read_binary(file, element, order) if order else _read_text(file, element)
                )
            except (EOFError, StopIteration, struct.error) as error:
                raise MeshFlowError(f"it ends before its last {name}") from error

    vertex = tables["vertex"]
    if "packed_position" in vertex:
        return unpack_splats(vertex, tables.get("chunk", {}))
    points, normals = (_vectors(vertex, prefix) for prefix in ("", "n"))
    if points is None:
        raise MeshFlowError("its vertices have no x, y and z")
    if "face" not in tables:
        if "opacity" not in vertex:
            return Shape(points, normals)
        if normals is not None and not normals.any():
            normals = None  # Splat trainers write zeros.
        return Shape(points, normals, opacity=decode_opacity(vertex["opacity"], vertex))
    face = tables["face"]
    name = "vertex_index" if "vertex_index" in face else "vertex_indices"
    sizes, corners = face[name + SIZES].astype(np.int64), face[name].astype(np.int64).ravel()
    return Shape(points, normals, triangulate(points, sizes, corners))


def _vectors(vertex: Columns, prefix: str) -> NDArray[Any] | None:
    columns = [vertex[prefix + axis] for axis in "xyz" if prefix + axis in vertex]
    return np.column_stack(columns) if len(columns) == 3 else None


def _read_header(file: BinaryIO) -> tuple[str, dict[str, Element]]:
    if file.readline(16).decode("utf-8-sig", "replace").strip().lower() != "ply":
        raise MeshFlowError("it does not start like a PLY file")
    order, elements, current = "", {}, Element(0)
    for line in file:
        match line.decode("latin-1").lower().split():
            case ["format", encoding, *_]:
                order = BYTE_ORDERS[encoding]
            case ["element", name, count]:
                current = elements[name] = Element(int(count))
            case ["property", "list", size_kind, kind, name]:
                current.properties.append(Property(name, TYPES[kind], TYPES[size_kind]))
            case ["property", kind, name]:
                current.properties.append(Property(name, TYPES[kind], None))
            case ["end_header"]:
                return order, elements
    raise MeshFlowError("it ends inside its header")


def _read_text(file: BinaryIO, element: Element) -> Columns:
    lines = islice(filter(bytes.strip, file), element.count)
    if any(item.size_code for item in element.properties):
        numbers = (float(word) for line in lines for word in line.split())
        return _read_rows(element, element.count, lambda code, n: [next(numbers) for _ in range(n)])
    table = np.loadtxt(lines, ndmin=2)
    if len(table) < element.count:
        raise EOFError
    return {item.name: table[:, index] for index, item in enumerate(element.properties)}


def _read_binary(file: BinaryIO, element: Element, order: str) -> Columns:
    def take(code: str, count: int) -> tuple[Any, ...]:
        layout = f"{order}{count}{code}"
        return struct.unpack(layout, file.read(struct.calcsize(layout)))

    # Usually every row is laid out like the first, and they can all be read at once.
    start, first = file.tell(), _read_rows(element, 1, take)
    layout: list[Any] = []
    for name, code, size_code in element.properties:
        if size_code:
            layout += [(name + SIZES, order + size_code), (name, order + code, first[name].shape)]
        else:
            layout.append((name, order + code))
    file.seek(start)
    rows = np.fromfile(file, layout, element.count)
    lists = [name for name in first if name.endswith(SIZES)]
    if len(rows) == element.count and all((rows[name] == first[name]).all() for name in lists):
        return {name: rows[name] for name in first}
    if not lists:
        raise EOFError
    file.seek(start)
    return _read_rows(element, element.count, take)


def _read_rows(element: Element, count: int, take: Callable[[str, int], Sequence[Any]]) -> Columns:
    """Row by row, for lists whose sizes vary."""
    columns: dict[str, array[float]] = defaultdict(lambda: array("d"))
    for _ in range(count):
        for name, code, size_code in element.properties:
            size = 1
            if size_code:
                size = int(take(size_code, 1)[0])
                columns[name + SIZES].append(size)
            columns[name].extend(take(code, size))
    return {name: np.array(values) for name, values in columns.items()}
