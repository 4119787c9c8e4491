"""The figures that are shown after a run."""

import bpy

from .fulfil import Made


def summarise(made: list[Made], units: bpy.types.UnitSettings) -> dict[str, str]:
    """The total size and the worst fit."""
    meshes = [item.mesh for item in made]
    error = max(item.mesh.error * item.order.frame.unit for item in made)
    worst = "Worst " if len(meshes) > 1 else ""
    faces = f"{sum(len(mesh.polygons) for mesh in meshes):,}"
    if quads := sum(len(face) == 4 for mesh in meshes for face in mesh.polygons):
        faces += f" ({quads:,} quads)"
    return {
        "Vertices": f"{sum(len(mesh.vertices) for mesh in meshes):,}",
        "Faces": faces,
        f"{worst}Error": _length(error, units),
        f"{worst}Coverage": f"{min(mesh.coverage for mesh in meshes):.1%}",
        "Time": f"{sum(item.seconds for item in made):.1f} s",
        "Device": made[-1].device,
    }


def _length(value: float, units: bpy.types.UnitSettings) -> str:
    if units.system == "NONE":
        return f"{value:.3g}"
    metres = value * units.scale_length
    return str(bpy.utils.units.to_string(units.system, "LENGTH", metres, precision=3))
