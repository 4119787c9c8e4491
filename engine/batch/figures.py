"""What is said about a result, in the report and on the command line."""

import math
from collections.abc import Sequence
from typing import Any

from .extras import Made


def figures_of(made: Made, files: Sequence[str]) -> dict[str, Any]:
    """`files` starts with those of the meshes."""
    meshes = [
        {
            "file": file,
            "vertices": len(mesh.vertices),
            "faces": len(mesh.polygons),
            "triangles": len(mesh.faces),
            "error": _finite(mesh.error),
            "coverage": _finite(mesh.coverage),
        }
        for mesh, file in zip(made.meshes, files, strict=False)
    ]
    warnings = list(dict.fromkeys(line for mesh in made.meshes for line in mesh.warnings))
    seconds = round(made.seconds, 3)
    return {"meshes": meshes, "warnings": warnings, "seconds": seconds, "device": made.device}


def summarise(figures: dict[str, Any]) -> str:
    """A line for each mesh."""
    lines = [
        f"{mesh['file']}: {mesh['vertices']} vertices, {mesh['faces']} faces, "
        f"error {mesh['error'] or 0:.3g}, coverage {mesh['coverage'] or 0:.1%}"
        for mesh in figures["meshes"]
    ]
    return "\n".join(lines) + f", {figures['seconds']:.1f} s on {figures['device']}"


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None  # JSON has no other numbers.
