"""Compares quads=True with the triangles, and with Blender's Tris to Quads on those triangles.

    python benchmarks/quads.py SET [--results FOLDER] [--inputs truth]

SET is as for mesh_folder.py. Errors are in 1/1000 of the size, with every quad cut along its
shorter diagonal, and then along its longer one.
"""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import numpy as np

from meshflow_addon.engine import Engine, Mesh, Shape, evaluate, read_shape
from meshflow_addon.engine.files.write import write_mesh
from meshflow_addon.engine.geometry import Floats
from meshflow_addon.engine.quads.worth import is_cut_short

Polygons = list[list[int]]


def tris_to_quads(mesh: Mesh, shape_degrees: float) -> Polygons:
    """Blender's default is 40 degrees, for both the shape and the bend."""
    import bpy  # noqa: I001  # bmesh exists only once bpy is imported.
    import bmesh

    data, edited = bpy.data.meshes.new("Triangles"), bmesh.new()
    data.from_pydata(mesh.vertices.tolist(), [], mesh.faces.tolist())
    edited.from_mesh(data)
    bmesh.ops.join_triangles(
        edited,
        faces=edited.faces[:],
        angle_face_threshold=math.radians(40),
        angle_shape_threshold=math.radians(shape_degrees),
    )
    polygons = [[vertex.index for vertex in face.verts] for face in edited.faces]
    edited.free()
    bpy.data.meshes.remove(data)
    return polygons


def cut(vertices: Floats, polygons: Polygons, along_shorter: bool) -> Shape:
    quads, triangles = (
        np.array([p for p in polygons if len(p) == size], int).reshape(-1, size) for size in (4, 3)
    )
    stays = is_cut_short(vertices[quads]) == along_shorter
    quads = np.where(stays[:, None], quads, np.roll(quads, 1, axis=1))
    return Shape(vertices, faces=np.vstack([triangles, quads[:, :3], quads[:, [0, 2, 3]]]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--results", type=Path, help="keep the meshes here, for another scorer")
    parser.add_argument("--inputs", choices=("clouds", "truth"), default="clouds")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    engine, rows = Engine.load(options.model), defaultdict(list)
    for line in (options.set / "budgets.tsv").read_text().splitlines():
        name, budget = line.split("\t")
        source = read_shape(options.set / options.inputs / f"{name}.ply")
        plain, paired = (
            engine.generate(source, vertices=int(budget), quads=quads) for quads in (False, True)
        )
        for method, mesh, polygons in (
            ("triangles", plain, plain.polygons),
            ("quads", paired, paired.polygons),
            ("blender", plain, tris_to_quads(plain, 40)),
            ("blender-any-shape", plain, tris_to_quads(plain, 180)),
        ):
            if options.results:
                path = options.results / method / f"{name}.ply"
                write_mesh(path, mesh.vertices, mesh.faces, polygons)
            truth = options.set / "truth" / f"{name}.ply"
            cuts = [cut(mesh.vertices, polygons, shorter) for shorter in (True, False)]
            count = sum(len(polygon) == 4 for polygon in polygons)
            errors = [evaluate(truth, triangles).error_mean for triangles in cuts]
            rows[method].append((count / len(polygons), count, len(polygons), *errors))
        print(f"{name}: {rows['quads'][-1][0]:.0%} quads", flush=True)
    for method, figures in rows.items():
        share, quads, faces, shorter, longer = np.mean(figures, axis=0)
        print(
            f"{method}: {share:.1%} quads in the mean model, {quads / faces:.1%} of all faces; "
            f"error {shorter:.3f}, or {longer:.3f} by the longer diagonals"
        )


if __name__ == "__main__":
    main()
