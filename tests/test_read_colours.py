import base64
import io
import struct

import laspy
import numpy as np
import pytest
import trimesh
from PIL import Image

from meshflow_addon.engine import MeshFlowError, Shape, read_shape
from meshflow_addon.engine.files import picture
from meshflow_addon.engine.files.pile import BLOCK
from meshflow_addon.engine.files.read import read_geometry
from meshflow_addon.engine.paint import Material, Paint, to_linear, to_srgb
from meshflow_addon.engine.picture import Picture
from meshflow_addon.engine.shape import join_placed

from sample_files import glb, gltf, gltf_parts, lines, npy, pcd, ply, read, records

POINTS = np.random.default_rng(0).normal(size=(300, 3))
NORMALS = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)
BYTES = np.random.default_rng(1).integers(0, 256, POINTS.shape).astype("u1")
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
HALVES = np.array([[0, 1, 2], [0, 2, 3]])
TEXTURE = np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [90, 90, 30]]])
TEXTURED_OBJ = "mtllib my paint.mtl\n" + lines(SQUARE, "v ") + lines(SQUARE[::-1, :2], "vt ")


def drawn(shape, count=500):
    return shape.coloured_points(count, np.random.default_rng(0))


def png():
    Image.fromarray(TEXTURE).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def assert_textured(shape):
    points, colours = drawn(shape)
    expected = TEXTURE[(points[:, 1] < 0.5) * 1, (np.abs(points[:, 0]) > 0.5) * 1]
    assert np.allclose(colours * 255, expected, atol=0.01)


def test_a_cloud_gives_its_finite_solid_points():
    points, opacity = POINTS.copy(), np.ones(300)
    points[:10], opacity[10:20] = np.nan, 0.01
    found, colours = drawn(Shape(points, opacity=opacity, colours=BYTES))
    order, expected = np.argsort(found[:, 0]), 20 + np.argsort(POINTS[20:, 0])
    assert np.array_equal(found[order], POINTS[expected])
    assert np.allclose(colours[order], BYTES[expected] / 255)
    assert len(drawn(Shape(POINTS, colours=BYTES / 255), 7)[0]) == 7
    assert drawn(Shape(POINTS)) is None


def test_a_mesh_is_drawn_by_area_and_blended_in_linear_light():
    points = np.vstack([SQUARE[:3], 3 * SQUARE[:3] + [0, 0, 1]])
    shape = Shape(points, faces=[[0, 1, 2], [3, 4, 5]], colours=to_srgb(points / 3))
    found, colours = drawn(shape, 4000)
    assert np.mean(found[:, 2] > 0.5) == pytest.approx(0.9, abs=0.02)
    assert np.allclose(to_linear(colours), found / 3)


def test_joined_and_mirrored_pieces_keep_their_paint():
    paint = Paint(uvs=SQUARE[HALVES][..., :2], materials=[Material(texture=TEXTURE)])
    piece = Shape(SQUARE, faces=HALVES, paint=paint)
    assert_textured(join_placed([(piece, np.eye(4)), (piece, np.diag([-1.0, 1, 1, 1]))]))
    red = Shape(SQUARE + 5, faces=HALVES, paint=Paint(np.uint8([[[255, 0, 0]]] * 2)))
    points, colours = drawn(join_placed([(piece, np.eye(4)), (red, np.eye(4))]))
    assert np.allclose(colours[points[:, 2] > 1], [1, 0, 0])


@pytest.mark.parametrize("colours", [BYTES[1:], BYTES * 1.0, BYTES * np.nan, "red"])
def test_bad_colours_are_refused(colours):
    with pytest.raises(MeshFlowError, match="colours"):
        Shape(POINTS, colours=colours)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize("stored", [BYTES, BYTES.astype("u4") * 257, BYTES / 255, BYTES * 1.0])
def test_ply_colours_on_any_scale(tmp_path, encoding, stored):
    content = ply(encoding, vertex=records("x y z red green blue", POINTS, stored))
    assert np.array_equal(read(tmp_path, "a.ply", content).colours, BYTES)


def test_a_dark_start_does_not_set_the_scale(tmp_path):
    colours = np.vstack([np.ones((BLOCK, 3)), BYTES])
    rows = records("x y z r g b", np.zeros_like(colours), colours)
    assert np.array_equal(read(tmp_path, "a.npy", npy(rows)).colours, colours)


def test_splats_plain_and_compressed(tmp_path):
    rows = records("x y z f_dc_0 f_dc_1 f_dc_2", POINTS, (BYTES / 255 - 0.5) * 2 * np.sqrt(np.pi))
    assert np.array_equal(read(tmp_path, "a.ply", ply("ascii", vertex=rows)).colours, BYTES)

    packed = (BYTES.astype("u4") @ np.uint32([1 << 24, 1 << 16, 1 << 8])) | np.uint32(255)
    vertex = records("", packed_position=np.arange(300, dtype="u4"), packed_color=packed)
    names = "min_x min_y min_z max_x max_y max_z min_r min_g min_b max_r max_g max_b"
    chunk = records(names, np.tile(np.repeat([0, 1, 0.2, 0.6], 3), (2, 1)))
    shape = read(tmp_path, "b.ply", ply("binary_little_endian", chunk=chunk, vertex=vertex))
    assert np.allclose(shape.colours, 51 + 0.4 * BYTES, atol=0.51)


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
@pytest.mark.parametrize("kind", ["f4", "u4"])
def test_pcd_packed_colours(tmp_path, encoding, kind):
    packed = (BYTES.astype("u4") @ np.uint32([1 << 16, 1 << 8, 1])).view(kind)
    content = pcd(encoding, records("x y z", POINTS.astype("f4"), rgb=packed))
    assert np.array_equal(read(tmp_path, "a.pcd", content).colours, BYTES)


@pytest.mark.parametrize("scale", [0, 1, 257])
def test_las_colours(tmp_path, scale):
    data = laspy.create(point_format=3)
    data.x, data.y, data.z = POINTS.T
    data.red, data.green, data.blue = BYTES.T.astype("u2") * scale
    data.write(tmp_path / "a.las")
    assert np.array_equal(read_geometry(tmp_path / "a.las").colours, BYTES if scale else None)


@pytest.mark.parametrize(
    ("name", "columns", "has_colours"),
    [
        ("a.xyz", [BYTES], True),
        ("a.xyz", [BYTES / 255], True),
        ("a.xyz", [NORMALS, BYTES], True),
        ("a.xyz", [BYTES / 255, NORMALS], True),
        ("a.xyz", [BYTES, np.full(300, 255)], True),
        ("a.xyz", [POINTS[:, 0], BYTES], True),
        ("a.pts", [BYTES[::-1, 0], BYTES], True),
        ("a.xyz", [BYTES[::-1, 0], BYTES], False),
        ("a.xyz", [np.abs(NORMALS)], False),
        ("a.xyz", [BYTES[:, 0], BYTES[:, 1:] % 4], False),
    ],
)
def test_unnamed_columns_are_colours_only_beyond_doubt(tmp_path, name, columns, has_colours):
    shape = read(tmp_path, name, lines(np.column_stack([POINTS, *columns]).tolist()))
    assert np.array_equal(shape.colours, BYTES if has_colours else None)


def test_named_columns_and_a_damaged_one(tmp_path):
    text = "B G R X Y Z\n" + lines(np.column_stack([BYTES[:, ::-1], POINTS]).tolist())
    assert np.array_equal(read(tmp_path, "a.csv", text).colours, BYTES)
    shape = read(tmp_path, "a.csv", text + "teal 0 0 1 2 3\n")
    assert shape.colours is None
    assert len(shape.points) == 301


def test_obj_and_off_vertex_colours(tmp_path):
    rows = np.column_stack([POINTS, BYTES / 255]).tolist()
    shape = read(tmp_path, "a.obj", "v 0 0 0\n" + lines(rows, "v ") + "f 1 2 3\n")
    assert np.array_equal(shape.colours, [[255] * 3, *BYTES])
    rows = np.column_stack([POINTS, BYTES, np.full(300, 255)]).tolist()
    assert np.array_equal(read(tmp_path, "a.off", "COFF\n300 0 0\n" + lines(rows)).colours, BYTES)


def test_obj_vertex_colours_are_not_tinted_when_a_texture_has_no_uvs(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    (tmp_path / "a.mtl").write_text("newmtl t\nmap_Kd a.png\nnewmtl r\nKd 1 0 0\n")
    corners = lines(np.column_stack([SQUARE, np.tile([0, 1, 0], (4, 1))]).tolist(), "v ")
    shape = read(tmp_path, "a.obj", f"mtllib a.mtl\n{corners}usemtl r\nf 1 2 3 4\n")
    assert np.allclose(drawn(shape)[1], [0, 1, 0])


@pytest.mark.parametrize("name", ["a.ply", "a.off", "a.obj"])
def test_each_polygon_keeps_its_colour(tmp_path, name):
    points = np.vstack([SQUARE, SQUARE[:3] + 2])
    faces = "4 0 1 2 3 255 0 0\n3 4 5 6 0 51 255\n"
    header = (
        "ply\nformat ascii 1.0\nelement vertex 7\n"
        + lines("xyz", "property float ")
        + "element face 2\nproperty list uchar int vertex_indices\n"
        + lines([["red"], ["green"], ["blue"]], "property uchar ")
    )
    (tmp_path / "a.mtl").write_text("newmtl b\nKd 0 0.2 1\nnewmtl r\nKd 1 0 0\n")
    contents = {
        "a.ply": header + "end_header\n" + lines(points) + faces,
        "a.off": "OFF\n7 2 0\n" + lines(points) + faces,
        "a.obj": f"mtllib a.mtl\n{lines(points, 'v ')}usemtl r\nf 1 2 3 4\nusemtl b\nf 5 6 7\n",
    }
    found, colours = drawn(read(tmp_path, name, contents[name]))
    assert np.allclose(colours, np.where(found[:, 2:] > 1, [0, 0.2, 1], [1, 0, 0]))


@pytest.mark.parametrize(
    "face", ["1/4 2/3 3/2 4/1", "1/-1/1 2/-2/1 3/-3/1 4/-4/1", "1/4 2/3/1 3/2 4/1"]
)
@pytest.mark.parametrize("name", ["maps/a b.png", "-bm 1 -clamp on maps\\a b.png", "C:\\x\\b.png"])
def test_obj_textures_are_decoded_only_when_wanted(tmp_path, monkeypatch, face, name):
    (tmp_path / "maps").mkdir()
    for file in ("maps/a b.png", "b.png"):
        (tmp_path / file).write_bytes(png())
    (tmp_path / "my paint.mtl").write_text(f"newmtl m\nKd 0.5 0.5 0.5\nmap_Kd {name}\n")
    with monkeypatch.context() as patch:
        patch.setattr(picture.Image, "open", lambda *_, **__: pytest.fail("decoded"))
        shape = read(tmp_path, "a.obj", f"{TEXTURED_OBJ}usemtl m\nf {face}\n")
    assert_textured(shape)


@pytest.mark.parametrize("name", ["../secret.png", "{}/secret.png", "link.png", "absent.png"])
def test_only_textures_under_the_models_folder_are_used(tmp_path, name):
    (folder := tmp_path / "model").mkdir()
    (tmp_path / "secret.png").write_bytes(png())
    (folder / "link.png").symlink_to(tmp_path / "secret.png")
    (folder / "my paint.mtl").write_text(f"newmtl m\nKd 0.5\nmap_Kd {name.format(tmp_path)}\n")
    shape = read(folder, "a.obj", f"{TEXTURED_OBJ}usemtl m\nf 1/4 2/3 3/2 4/1\n")
    assert np.allclose(drawn(shape)[1], 0.5)


@pytest.mark.parametrize("extra", ["", "vt x y\n", "f 1/9 2/-9 3\n"])
def test_a_damaged_texture_or_uv_leaves_the_geometry(tmp_path, extra):
    (tmp_path / "a.png").write_bytes(png()[:45])
    (tmp_path / "my paint.mtl").write_bytes(b"\xff\0\nnewmtl m\nKd spectral\nmap_Kd a.png\n")
    shape = read(tmp_path, "a.obj", f"{TEXTURED_OBJ}usemtl m\nf 1/4 2/3 3/2 4/1\n{extra}")
    assert np.array_equal(shape.faces[:2], HALVES)
    assert drawn(shape) is None


def test_meshlabs_textured_ply(tmp_path):
    (tmp_path / "My Map.png").write_bytes(png())
    header = (
        "ply\nformat ascii 1.0\ncomment TextureFile My Map.png\nelement vertex 4\n"
        + lines("xyz", "property float ")
        + "element face 1\nproperty list uchar int vertex_indices\n"
        + "property list uchar float texcoord\nend_header\n"
    )
    face = "4 0 1 2 3 8 0 0 1 0 1 1 0 1\n"
    assert_textured(read(tmp_path, "a.ply", header + lines(SQUARE) + face))


def test_a_glb_from_another_writer(tmp_path):
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.fromarray(TEXTURE))
    visual = trimesh.visual.TextureVisuals(SQUARE[:, :2], material)
    trimesh.Trimesh(SQUARE, HALVES, visual=visual).export(tmp_path / "a.glb")
    assert_textured(read_shape(tmp_path / "a.glb"))


def painted_gltf():
    """Each vertex has a colour and then a UV, upside down and at twice the scale."""
    document, data = gltf_parts(SQUARE, HALVES)
    rows = b"".join(struct.pack("<4H2f", *[32768] * 4, 2 * x, 2 * y) for x, y, _ in SQUARE)
    view = {"buffer": 0, "byteOffset": len(data), "byteLength": len(rows), "byteStride": 16}
    document["bufferViews"].append(view)
    accessor = {"bufferView": 2, "count": 4}
    document["accessors"] += [
        accessor | {"componentType": 5123, "type": "VEC4", "normalized": True},
        accessor | {"componentType": 5126, "type": "VEC2", "byteOffset": 8},
    ]
    change = {"KHR_texture_transform": {"scale": [0.5, -0.5], "offset": [3, 1]}}
    base = {"baseColorTexture": {"index": 0, "texCoord": 1, "extensions": change}}
    document["materials"] = [{"pbrMetallicRoughness": base}]
    document["textures"] = [{"source": 0}]
    document["images"] = [{"uri": "data:image/png;base64," + base64.b64encode(png()).decode()}]
    primitive = document["meshes"][0]["primitives"][0]
    primitive["material"], primitive["attributes"]["TEXCOORD_1"] = 0, 3
    return document, data + rows


def test_gltf_colours_are_linear_and_multiply(tmp_path):
    document, data = painted_gltf()
    assert_textured(read(tmp_path, "a.gltf", gltf(document, data)))
    document["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = 2
    document["materials"][0]["pbrMetallicRoughness"] = {"baseColorFactor": [1, 0.5, 0, 1]}
    colours = drawn(read(tmp_path, "a.glb", glb(document, data)))[1]
    assert np.allclose(colours * 255, [188, 137, 0], atol=1)


@pytest.mark.parametrize("junk", [None, -7, 10**12, "x", [], {}])
def test_no_damage_to_gltf_colours_costs_the_geometry(tmp_path, junk):
    def slots(node):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            yield node, key
            if isinstance(value, dict | list):
                yield from slots(value)

    document, data = painted_gltf()
    document["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = 2
    parts = [document[key] for key in ("materials", "textures", "images")]
    parts += [*document["accessors"][2:], document["bufferViews"][2]]
    for node, key in [slot for part in parts for slot in slots(part)]:
        kept, node[key] = node[key], junk
        shape = read(tmp_path, "a.gltf", gltf(document, data))
        assert np.array_equal(shape.faces, HALVES)
        assert (found := drawn(shape, 20)) is None or np.isfinite(found[1]).all()
        node[key] = kept


def test_a_picture_is_a_source_but_not_geometry(tmp_path):
    Image.new("RGB", (9, 9), "red").save(tmp_path / "a.PNG")
    assert isinstance(read_shape(tmp_path / "a.PNG"), Picture)
    with pytest.raises(MeshFlowError, match="it is a picture"):
        read_geometry(tmp_path / "a.PNG")
