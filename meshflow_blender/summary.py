"""The line that is shown after a run."""

from typing import TYPE_CHECKING

import bpy

if TYPE_CHECKING:
    from ..engine import Mesh


def summarise(meshes: list["Mesh"], units: bpy.types.UnitSettings) -> str:
    """The total size and the worst fit. A Frame keeps true size, so errors need no rescaling."""
    vertices = sum(len(mesh.vertices) for mesh in meshes)
    error = _length(max(mesh.error for mesh in meshes), units)
    coverage = min(mesh.coverage for mesh in meshes)
    worst = "worst " if len(meshes) > 1 else ""
    return f"{vertices} vertices, {worst}error {error}, {worst}coverage {coverage:.1%}"


def _length(value: float, units: bpy.types.UnitSettings) -> str:
    if units.system == "NONE":
        return f"{value:.3g}"
    metres = value * units.scale_length
    return str(bpy.utils.units.to_string(units.system, "LENGTH", metres, precision=3))
