"""Reads what a PLY file says about its own layout."""

from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from ..errors import MeshFlowError
from .text import LONGEST_HEADER_LINE

BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
TYPES = {
    name: code
    for code, names in zip(
        "bBhHiIqQfd",
        ("char int8", "uchar uint8", "short int16", "ushort uint16", "int int32", "uint uint32",
         "int64", "uint64", "float float32", "double float64"),
        strict=True,
    )
    for name in names.split()
}  # fmt: skip
MAX_HEADER_LINES = 10_000


class Property(NamedTuple):
    name: str
    code: str  # As the struct module and numpy spell the type.
    size_code: str | None  # Only for lists.


@dataclass
class Element:
    name: str
    count: int
    properties: list[Property] = field(default_factory=list)


class Header(NamedTuple):
    order: str  # Empty for text.
    elements: list[Element]
    line_count: int
    textures: list[str]  # File names


def read_header(file: BinaryIO) -> Header:
    if file.readline(16).decode("utf-8-sig", "replace").strip().lower() != "ply":
        raise MeshFlowError("it does not start like a PLY file")
    order = ""
    elements: list[Element] = []
    textures: list[str] = []
    for number in range(2, MAX_HEADER_LINES):
        line = file.readline(LONGEST_HEADER_LINE).decode("latin-1")
        if not line.endswith("\n") and line.strip() != "end_header":
            raise MeshFlowError("it ends inside its header")
        try:
            match line.lower().split():
                case ["format", encoding, *_]:
                    order = BYTE_ORDERS[encoding]
                case ["element", name, count] if count.isdecimal():
                    elements.append(Element(name, int(count)))
                case ["property", "list", size, kind, name, *_] if TYPES[size] not in "fd":
                    elements[-1].properties.append(Property(name, TYPES[kind], TYPES[size]))
                case ["property", kind, *words] if words and kind != "list":
                    elements[-1].properties.append(Property(" ".join(words), TYPES[kind], None))
                case ["element" | "property", *_]:
                    raise LookupError(line)
                case ["comment", "texturefile", _, *_]:
                    file_name = line.encode("latin-1").split(maxsplit=2)[-1].strip()
                    textures.append(file_name.decode(errors="replace"))
                case ["end_header"]:
                    return Header(order, elements, number, textures)
        except LookupError as error:
            raise MeshFlowError(f"line {number} is not valid: {line.strip()[:60]!r}") from error
    raise MeshFlowError("its header has no end")
