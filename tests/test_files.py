from pathlib import Path

import numpy as np
import pytest
import trimesh

from meshflow_addon.engine import MeshFlowError, read_shape
from meshflow_addon.engine.files.write import write_mesh

from shapes import box, lump, sample

POINTS, NORMALS = sample(lump(0), 40)
COLOURS = np.random.default_rng(0).integers(0, 256, POINTS.shape)
PLY_HEADER = "ply\nformat {} 1.0\nelement vertex {}\n{}{}end_header\n"


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_shape(tmp_path / name)

    return read


def rows(*columns, separator=" "):
    return "".join(separator.join(map(repr, row)) + "\n" for row in np.hstack(columns).tolist())


def ply_header(encoding, count, names="x y z", rest=""):
    properties = "".join(f"property double {name}\n" for name in names.split())
    return PLY_HEADER.format(encoding, count, properties, rest)


def save(mesh, path):
    write_mesh(path, np.array(mesh.vertices), np.array(mesh.faces))


@pytest.mark.parametrize("seed", range(60))
def test_text_clouds_read_alike_however_they_were_saved(read, seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    separator = pick(" ", "\t", ",", ", ", ";", "   ")
    extra = pick([], [NORMALS], [COLOURS], [COLOURS / 255], [COLOURS[:, :1], COLOURS, NORMALS])
    text = rows(POINTS, *extra, separator=separator)
    if "," not in separator and pick(True, False):
        text = text.replace(".", ",")
    text = text.replace("\n", pick("\n", "\n\n", separator + "\n", "\n# note\n"))
    text = (
        pick("", "\ufeff") + pick("", "40\n", "Scan 3, café\n\n", "# 1 2 3\n", "//X Y Z\n") + text
    )
    shape = read(pick("a.xyz", "a.PTS", "a b.csv", "é.txt"), text.replace("\n", pick("\n", "\r\n")))
    assert np.array_equal(shape.points, POINTS)
    if any(columns is NORMALS for columns in extra):
        assert np.array_equal(shape.normals, NORMALS)
    else:
        assert shape.normals is None


def test_a_header_says_which_column_is_which(read):
    header = '"Time","Normal X","Normal Y","Normal Z","Z (m)","Y (m)","X (m)"\n'
    shape = read("a.csv", header + rows(COLOURS[:, :1], NORMALS, POINTS[:, ::-1], separator=","))
    assert np.array_equal(shape.points, POINTS)
    assert np.array_equal(shape.normals, NORMALS)


def test_columns_of_text_are_skipped(read):
    lines = rows(POINTS, separator=",").splitlines()
    text = "label,x,y,z,note\n,m,m,m\n" + "".join(f'"wall, north",{line},ok\n' for line in lines)
    assert np.array_equal(read("a.csv", text).points, POINTS)


def test_row_numbers_are_not_coordinates(read):
    for header, separator in ((",x,y,z\n", ","), ("\tx\ty\tz\n", "\t"), ("", " ")):
        text = header + rows(np.arange(40)[:, None], POINTS, separator=separator)
        assert np.array_equal(read("a.csv", text).points, POINTS)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_clouds(read, encoding):
    table = np.hstack([POINTS, NORMALS]).astype(">f8" if "big" in encoding else "<f8")
    body = rows(table).encode() if encoding == "ascii" else table.tobytes()
    shape = read("a.ply", ply_header(encoding, 40, "x y z nx ny nz").encode() + body)
    assert np.array_equal(shape.points, POINTS)
    assert np.array_equal(shape.normals, NORMALS)
    assert shape.faces is None


def test_a_range_grid_is_not_faces(read):
    grid = "element range_grid 3\nproperty list uchar int vertex_indices\n"
    shape = read("a.ply", ply_header("ascii", 40, rest=grid) + rows(POINTS) + "0\n1 0\n1 1\n")
    assert np.array_equal(shape.points, POINTS)
    assert shape.faces is None


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian"])
@pytest.mark.parametrize("polygons", [[[0, 1, 2, 3]], [[0, 1, 2], [0, 1, 2, 3], [4, 5, 6, 7, 8]]])
def test_ply_polygons(read, encoding, polygons):
    rest = f"element face {len(polygons)}\nproperty list uchar int vertex_indices\n"
    if encoding == "ascii":
        body = (rows(POINTS) + "".join(rows([[len(p), *p]]) for p in polygons)).encode()
    else:
        body = POINTS.tobytes() + b"".join(
            bytes([len(p)]) + np.int32(p).tobytes() for p in polygons
        )
    shape = read("a.ply", ply_header(encoding, 40, rest=rest).encode() + body)
    assert np.array_equal(shape.points, POINTS)
    assert len(shape.faces) == sum(len(p) - 2 for p in polygons)
    assert set(shape.faces.flat) == {corner for p in polygons for corner in p}


@pytest.mark.parametrize("seed", range(20))
def test_concave_polygons_are_covered_exactly(read, seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(4, 30))
    angle, radius = np.arange(count) * 2 * np.pi / count, rng.uniform(0.1, 1, count)
    star = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), 0 * angle])
    turn = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    text = "".join("v " + rows([point]) for point in star @ turn)
    shape = read("a.obj", text + "f " + rows([np.arange(count) + 1]))
    area = (radius * np.roll(radius, 1)).sum() * np.sin(angle[1]) / 2
    assert trimesh.Trimesh(shape.points, shape.faces).area == pytest.approx(area)


def test_obj_polygons_and_relative_indices(read):
    square = "v 0 0 {0}\n v\t1 0 {0} 1 0 0\nv 1 1 \\\n{0}\nv 0 1 {0}\nvn 0 0 1\n"
    text = f"# é\n{square.format(0)}f -4 -3 -2 -1\no b\n{square.format(1)}f 5//1 6/1/1 -2 # end"
    shape = read("a.obj", text.encode("latin-1"))
    assert shape.points[:, 2].tolist() == [0] * 4 + [1] * 4
    assert shape.faces.tolist() == [[0, 1, 2], [0, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xyz", "", "empty"),
        ("a.xyz", "just words\n", "no rows"),
        ("a.xyz", "title\n1 2 3\n4 5\n", "line 3"),
        ("a.csv", "1,2,3\n4,x,6\n", "line 2"),
        ("a.csv", "1,2,3,4\n4,,6,7\n", "line 2"),
        ("a.csv", "x,y,z\n1m,2,3\n4,5,6\n", "line 2"),
        ("a.fbx", "data", "can be read are .ply"),
        ("a.obj", "v 1 2\n", "line 1"),
        ("a.obj", "v 1 2 3\nf 1 2 3\n", "does not exist"),
        ("a.ply", "nonsense", "does not start like"),
        ("a.ply", ply_header("ascii", 41) + rows(POINTS), "ends"),
        ("a.ply", ply_header("binary_little_endian", 41) + "1234", "ends"),
        ("a.glb", "nonsense", "does not start like"),
        ("a.stl", "nonsense", "does not start like"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_file_is_named_with_its_fault(read, name, content, cause):
    with pytest.raises(MeshFlowError, match=f"{name}': .*{cause}"):
        read(name, content)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".GLB", ".stl"])
def test_saved_meshes_read_back_in_the_same_axes(tmp_path, suffix):
    truth, path = lump(1), tmp_path / "new folder" / f"é{suffix}"
    save(truth, path)
    shape = read_shape(path)
    assert np.allclose(shape.points[shape.faces], truth.triangles, atol=1e-6)
    assert np.allclose(trimesh.load_mesh(path, process=False).triangles, truth.triangles, atol=1e-6)
    assert list(path.parent.iterdir()) == [path]


def test_survey_coordinates_keep_their_precision(tmp_path):
    mesh = lump(1).apply_translation([5e6, 4e5, 100])
    for name in ("a.ply", "a.obj", "a.glb"):
        save(mesh, tmp_path / name)
        assert np.abs(read_shape(tmp_path / name).points - mesh.vertices).max() < 1e-5
    with pytest.raises(MeshFlowError, match="too coarse"):
        save(mesh, tmp_path / "a.stl")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "a.obj"
    path.write_text("old")

    def run_out_of_space(self, data):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", run_out_of_space)
    with pytest.raises(MeshFlowError, match="No space left"):
        save(box(), path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
