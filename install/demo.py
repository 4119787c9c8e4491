"""Meshes the example scan with the Blender operator, then saves the mesh and a picture."""

import sys
from pathlib import Path

import bpy
import numpy as np

import meshflow_addon

from .example import duck_scan
from .picture import render_side_by_side


def run_demo(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    points = duck_scan()
    np.savetxt(folder / "scan.xyz", points, fmt="%.5f")

    bpy.ops.wm.read_homefile(use_empty=True)
    meshflow_addon.register()
    scan = bpy.data.objects.new("Duck", bpy.data.meshes.new("Duck"))
    scan.data.from_pydata(points.tolist(), [], [])
    bpy.context.collection.objects.link(scan)
    scan.select_set(True)
    bpy.ops.meshflow.generate(vertices=300, seed=0)

    bpy.ops.wm.obj_export(
        filepath=str(folder / "mesh.obj"),
        export_selected_objects=True,
        export_materials=False,
        forward_axis="Y",
        up_axis="Z",
    )
    render_side_by_side(scan, bpy.context.active_object, folder / "before_after.png")
    print(f"Saved scan.xyz, mesh.obj and before_after.png in {folder}")


if __name__ == "__main__":
    run_demo(Path(sys.argv[1]))
