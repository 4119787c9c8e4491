"""Reads the geometry of an OBJ file.

trimesh's reader is not used: it misplaces faces that count their vertices from the end.
"""

from array import array
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError
from ..shape import Shape
from .polygons import triangulate


def read_obj(path: Path) -> Shape:
    triples, sizes, corners = {"v": array("d"), "vn": array("d")}, array("q"), array("q")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        continued = ""
        for number, text in enumerate(file, start=1):
            line, continued = continued + text.partition("#")[0].rstrip(), ""
            if line.endswith("\\") and line.lstrip().startswith(("v", "f")):
                continued = line[:-1] + " "
                continue
            kind, *fields = line.split() or [""]
            try:
                if kind in triples:
                    x, y, z = map(float, fields[:3])
                    triples[kind].extend((x, y, z))
                elif kind == "f":
                    indices = (int(field.partition("/")[0]) for field in fields)
                    so_far = len(triples["v"]) // 3
                    corners.extend([i - 1 if i >= 0 else so_far + i for i in indices])
                    sizes.append(len(fields))
            except ValueError as error:
                raise MeshFlowError(f"line {number} is not valid: {line[:60]!r}") from error

    points, normals = (np.array(triples[kind]).reshape(-1, 3) for kind in ("v", "vn"))
    if not len(points):
        raise MeshFlowError("it has no vertices")
    if not sizes:
        return Shape(points, normals if len(normals) == len(points) else None)
    return Shape(points, faces=triangulate(points, np.array(sizes), np.array(corners)))
