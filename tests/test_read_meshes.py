import bpy
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from meshflow_addon.engine import MeshFlowError, read_shape
from meshflow_addon.engine.files import ply_rows
from meshflow_addon.engine.files.pile import BLOCK

from sample_files import ORDERS, glb, gltf, gltf_parts, obj, off, ply, read, records, stl
from shapes import box, lump

POINTS, FACES = np.array(box().vertices), np.array(box().faces)


def area(shape):
    return trimesh.Trimesh(shape.points - shape.points[0], shape.faces, process=False).area


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["obj", "off", *ORDERS])
def test_polygons_of_any_sizes_are_covered_exactly(tmp_path, monkeypatch, kind, seed):
    monkeypatch.setattr(ply_rows, "WINDOW", 200)
    rng = np.random.default_rng(seed)
    points, polygons, total = [], [], 0
    for size in rng.integers(3, 9, 40) if seed > 1 else [3 + seed] * 40:
        # Stars, and for four corners, darts.
        angle = (np.arange(size) + rng.uniform(0, 0.45, size)) * 2 * np.pi / size
        x, y = rng.uniform(0.05, 1, size) * [np.cos(angle), np.sin(angle)]
        total += (x * np.roll(y, -1) - y * np.roll(x, -1)).sum() / 2
        polygons.append(range(len(points), len(points) + size))
        points += zip(x + 5e6, y, 0 * x, strict=True)
    points = np.array(points)
    if kind in ORDERS:
        shape = read(tmp_path, "a.ply", ply(kind, polygons, vertex=records("x y z", points)))
    else:
        shape = read(tmp_path, f"a.{kind}", {"obj": obj, "off": off}[kind](points, polygons))
    assert np.array_equal(shape.points, points)
    assert area(shape) == pytest.approx(total)


def test_obj_statements_reach_across_blocks(tmp_path):
    text = "v 0 0 0\n" * (BLOCK - 1) + "v 1 \\\n2 \\\n3\nv 4 5 6\nf -1 -2 1\n"
    shape = read(tmp_path, "a.obj", text)
    assert shape.points[shape.faces].tolist() == [[[4, 5, 6], [1, 2, 3], [0, 0, 0]]]


def test_off_headers_and_normals(tmp_path):
    assert read(tmp_path, "a.off", "OFF3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2").faces.size == 3
    assert read(tmp_path, "a.off", "NOFF\n1 0 0\n1 2 3 0 0 1\n").normals.tolist() == [[0, 0, 1]]
    assert read(tmp_path, "a.off", "COFF\n1 0 0\n1 2 3 0 0 1 1\n").normals is None


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_stl_corners_are_joined(tmp_path, encoding):
    truth = trimesh.creation.icosphere(5) if encoding == "binary" else lump(0)
    shape = read(tmp_path, "a.stl", stl(encoding, truth.triangles) + b"\n")
    assert len(shape.points) == len(truth.vertices)
    tolerance = 1e-6 if encoding == "binary" else 0
    assert np.abs(shape.points[shape.faces] - truth.triangles).max() <= tolerance


@pytest.mark.parametrize("seed", range(9))
def test_gltf_nodes_place_their_meshes(tmp_path, seed):
    rng = np.random.default_rng(seed)
    document, data = gltf_parts(POINTS, FACES)
    document["nodes"], placed = [], POINTS
    for index in range(3):
        turn, scale = Rotation.from_quat(rng.normal(size=4)), rng.choice([-2.0, 0.5, 3], 3)
        move = rng.uniform(-1e6, 1e6, 3)
        node = {"rotation": [*turn.as_quat()], "scale": [*scale], "translation": [*move]}
        if index == 1:
            node = {
                "matrix": np.block([[(turn.as_matrix() * scale).T, np.zeros((3, 1))], [move, 1]])
                .ravel()
                .tolist()
            }
        document["nodes"].append(node | ({"children": [index - 1]} if index else {"mesh": 0}))
        placed = turn.apply(placed * scale) + move
    document["scenes"] = [{"nodes": [2]}]
    (tmp_path / "my part.bin").write_bytes(data)
    name, content = [
        ("a.glb", glb(document, data)),
        ("a.gltf", gltf(document, data)),
        ("a.gltf", gltf(document, data, "my%20part.bin")),
    ][seed % 3]
    shape = read(tmp_path, name, content)
    assert np.abs(shape.points - placed).max() < 1e-6
    assert trimesh.Trimesh(shape.points - placed[0], shape.faces).volume > 0


def test_gltf_quantised_positions_are_fractions(tmp_path):
    document, data = gltf_parts(POINTS, FACES)
    document["accessors"][0] |= {"componentType": 5122, "normalized": True}
    packed = (np.sign(POINTS) * 32767).astype("<i2").tobytes()
    shape = read(tmp_path, "a.glb", glb(document, packed + data[len(packed) :]))
    assert np.allclose(shape.points, np.sign(POINTS))


@pytest.mark.parametrize(
    "uri", ["../a.bin", "%2E%2E/a.bin", "..\\a.bin", "link.bin", "{}", "file://{}"]
)
def test_gltf_buffers_stay_inside_the_folder(tmp_path, uri):
    document, data = gltf_parts(POINTS, FACES)
    (outside := tmp_path / "a.bin").write_bytes(data)
    (folder := tmp_path / "model").mkdir()
    (folder / "link.bin").symlink_to(outside)
    with pytest.raises(MeshFlowError, match="outside its folder"):
        read(folder, "a.gltf", gltf(document, data, uri.format(outside)))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.update(extensionsRequired=["KHR_draco_mesh_compression"]), "Draco"),
        (lambda d: d["accessors"][0].update(sparse={}), "sparse"),
        (lambda d: d["accessors"][0].update(count=10**12), "limit"),
        (lambda d: d["meshes"][0]["primitives"][0].update(mode=6), "fans"),
        (lambda d: d["meshes"][0]["primitives"][0].update(mode=1), "no faces"),
        (lambda d: d["nodes"][0].update(children=[0]), "tree"),
        (lambda d: d["buffers"][0].update(uri="lost.bin"), "'lost.bin', which is missing"),
    ],
)
def test_gltf_that_would_be_misread_is_refused(tmp_path, change, cause):
    document, data = gltf_parts(POINTS, FACES)
    change(document)
    with pytest.raises(MeshFlowError, match=cause):
        read(tmp_path, "a.glb", glb(document, data))


def test_what_blender_exports_reads_alike(tmp_path):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_cone_add(location=(3, 0, 0), rotation=(1, 2, 3))
    bpy.context.object.scale = 2, 2, 2
    expected = 4 * sum(face.area for face in bpy.context.object.data.polygons)
    for name, export, options in [
        ("a.ply", bpy.ops.wm.ply_export, {}),
        ("b.ply", bpy.ops.wm.ply_export, {"ascii_format": True}),
        ("a.obj", bpy.ops.wm.obj_export, {}),
        ("a.stl", bpy.ops.wm.stl_export, {}),
        ("b.stl", bpy.ops.wm.stl_export, {"ascii_format": True}),
    ]:
        export(filepath=str(tmp_path / name), **options)
        assert area(read_shape(tmp_path / name)) == pytest.approx(expected, rel=1e-4), name
