"""Reads the Point Cloud Library's PCD files, through pypcd4."""

from itertools import islice
from pathlib import Path

import numpy as np

from ..errors import MeshFlowError
from ..limits import check_size
from ..shape import Shape

POSITION, NORMAL = ("x", "y", "z"), ("normal_x", "normal_y", "normal_z")


def read_pcd(path: Path) -> Shape:
    from pypcd4 import MetaData, PointCloud  # Slow to import, and other formats do without.

    with path.open("rb") as file:
        lines = []
        for line in islice(file, 100):
            lines.append(line.decode("utf-8-sig", "replace").strip())
            if lines[-1].startswith("DATA"):
                break
        else:
            raise MeshFlowError("it has no PCD header")
        header = MetaData.parse_header(lines)
        check_size(header.points, 0)
        file.seek(0)
        rows = PointCloud.from_fileobj(file).pc_data
    points = np.column_stack([rows[name] for name in POSITION])
    if set(NORMAL) <= set(header.fields):
        return Shape(points, np.column_stack([rows[name] for name in NORMAL]))
    return Shape(points)
