import sys

import bpy
import numpy as np
import pytest

from meshflow_addon.engine import MeshFlowError, Shape
from meshflow_addon.engine.files.pile import BLOCK
from meshflow_addon.engine.shape import join_placed
from meshflow_addon.meshflow_blender.frame import object_frame
from meshflow_addon.meshflow_blender.source import read_source

from sample_files import ORDERS, las, lines, npy, pcd, ply, read, records

SURVEY = np.array([5e6, 4e5, 100])
NAMED = [f"ply {name}" for name in ORDERS] + [
    *("pcd ascii", "pcd binary", "pcd binary_compressed", "npy records", "csv text")
]


def random_cloud(seed, count=None):
    rng = np.random.default_rng(seed)
    count = count or (BLOCK + 7 if seed == 0 else int(rng.integers(20, 300)))
    normals = rng.normal(size=(count, 3))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return rng, SURVEY + rng.uniform(-9, 9, (count, 3)), normals


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", NAMED)
def test_named_columns_read_exactly_in_any_order(tmp_path, kind, seed):
    rng, points, normals = random_cloud(seed)
    points[3] = np.nan
    suffix, encoding = kind.split()
    colours = rng.integers(0, 256, points.shape).astype("u1")
    names = "x y z red green blue " + ("normal_x normal_y normal_z" if seed % 2 else "nx ny nz")
    rows = records(names, points, colours, normals)
    order = rng.permutation(names.split()[: 9 if seed < 4 else 6]).tolist()
    rows = records("", **{name: rows[name] for name in order})
    content = {
        "ply": lambda: ply(encoding, vertex=rows),
        "pcd": lambda: pcd(encoding, rows),
        "npy": lambda: npy(rows),
        "csv": lambda: lines([order, *rows.tolist()]).replace(" ", ","),
    }[suffix]()
    shape = read(tmp_path, f"a.{suffix}", content)
    assert np.array_equal(shape.points, points, equal_nan=True)
    assert np.array_equal(shape.normals, normals if seed < 4 else None)
    assert shape.faces is None
    assert shape.opacity is None


def test_an_old_pcd_keeps_every_digit(tmp_path):
    points = random_cloud(1, 30)[1]
    header = "VERSION .5\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 30\nPOINTS 30\nDATA ascii\n"
    assert np.array_equal(read(tmp_path, "a.pcd", header + lines(points.tolist())).points, points)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("suffix", ["xyz", "npy"])
def test_unnamed_colours_are_never_normals(tmp_path, suffix, seed):
    rng, points, normals = random_cloud(seed)
    colours = [np.abs(normals), np.eye(3)[rng.integers(0, 3, len(points))], (normals + 1) * 127]
    intensity = rng.integers(-2048, 2048, (len(points), 1))
    extra = [intensity, colours[seed % 3], normals][: 3 - seed % 2]
    table = np.hstack([points, *(extra[index] for index in rng.permutation(len(extra)))])
    shape = read(tmp_path, f"a.{suffix}", npy(table) if suffix == "npy" else lines(table.tolist()))
    assert np.array_equal(shape.points, points)
    assert np.array_equal(shape.normals, None if seed % 2 else normals)


def test_survey_lists_with_point_numbers_and_notes(tmp_path):
    rng, points, _ = random_cloud(1)
    numbers = np.cumsum(rng.integers(1, 9, len(points)))
    text = lines([n, *point, "kerb"] for n, point in zip(numbers, points.tolist(), strict=True))
    assert np.array_equal(read(tmp_path, "a.txt", text.replace(" ", ",")).points, points)
    header = "Point Northing Easting Elevation Note\n"
    assert np.array_equal(read(tmp_path, "a.txt", header + text).points, points[:, [1, 0, 2]])


def test_empty_cells_under_a_header_are_nan(tmp_path):
    shape = read(tmp_path, "a.csv", "x,y,z,nx,ny,nz\n1,2,3,0,0,1\n,NA,6,0,1,0\n7,8,9,,,\n")
    assert np.isnan(shape.points).sum(axis=1).tolist() == [0, 2, 0]
    assert np.isnan(shape.normals).sum(axis=1).tolist() == [0, 0, 3]


def test_an_empty_cell_between_tabs_shifts_nothing(tmp_path):
    shape = read(tmp_path, "a.txt", "note\tx\ty\tz\tt\nby door\t1\t2\t3\t9\n\t4\t5\t6\t9\n")
    assert shape.points.tolist() == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    "arrange",
    [
        np.transpose,
        np.asfortranarray,
        lambda a: a.reshape(5, 8, 3),
        lambda a: a.T[None],
        lambda a: a.astype(">f8"),
    ],
)
def test_npy_layouts(tmp_path, arrange):
    points = random_cloud(1, 40)[1]
    assert np.array_equal(read(tmp_path, "a.npy", npy(arrange(points))).points, points)


def test_npy_is_never_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    with pytest.raises(MeshFlowError, match="pickled"):
        read(tmp_path, "a.npy", npy(np.array([Marker()])))
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("point_format", [0, 3, 7])
@pytest.mark.parametrize("suffix", ["las", "laz"])
def test_las_keeps_survey_precision(tmp_path, suffix, point_format):
    points = random_cloud(point_format)[1]
    shape = read(tmp_path, f"a.{suffix}", las(points, suffix == "laz", point_format))
    assert np.abs(shape.points - points).max() < 1e-4


@pytest.mark.parametrize("library", ["laspy", "lazrs"])
def test_a_missing_las_library_is_named(tmp_path, monkeypatch, library):
    content = las(random_cloud(1)[1], compress=True)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(MeshFlowError, match=f"needs {library}.*pip install"):
        read(tmp_path, "a.laz", content)


def splats(encoding, logits):
    points = np.random.default_rng(0).normal(size=(len(logits), 3)).astype("f4")
    rows = records(
        "x y z nx ny nz f_dc_0 scale_0 rot_0", points, 0 * points, points, opacity=logits
    )
    return points, ply(encoding, vertex=rows)


@pytest.mark.parametrize("encoding", ORDERS)
def test_a_splats_opacity_is_a_logit(tmp_path, encoding):
    points, content = splats(encoding, np.float32([0, np.log(3), np.inf, -1e30, np.nan]))
    shape = read(tmp_path, "a.ply", content)
    assert np.array_equal(shape.points, points)
    assert shape.opacity == pytest.approx([0.5, 0.75, 1, 0, 0])
    assert shape.normals is None


@pytest.mark.parametrize("stored", [np.float32([0, 0.2, 1]), np.uint8([0, 51, 255])])
def test_a_plain_clouds_opacity_is_a_fraction(tmp_path, stored):
    content = ply("ascii", vertex=records("x y z", np.eye(3), opacity=stored))
    assert read(tmp_path, "a.ply", content).opacity == pytest.approx([0, 0.2, 1])


@pytest.mark.parametrize("count", [1, 256, 700])
def test_compressed_splats(tmp_path, count):
    rng = np.random.default_rng(count)
    low = rng.uniform(-9, 9, (-(-count // 256), 3)).astype("f4")
    high = low + rng.uniform(0, 2, low.shape).astype("f4")
    steps = np.array([2047, 1023, 2047])
    x, y, z = cells = rng.integers(0, steps + 1, (count, 3)).astype("u4").T
    colour = rng.integers(0, 2**32, count).astype("u4")
    vertex = records("", packed_position=x << 21 | y << 11 | z, packed_color=colour)
    chunk = records("min_x min_y min_z max_x max_y max_z", low, high)
    shape = read(tmp_path, "a.ply", ply("binary_little_endian", chunk=chunk, vertex=vertex))
    box = np.arange(count) // 256
    assert np.allclose(shape.points, low[box] + cells.T / steps * (high - low)[box], atol=1e-5)
    assert np.allclose(shape.opacity, colour % 256 / 255)
    with pytest.raises(MeshFlowError, match="too few chunks"):
        read(tmp_path, "a.ply", ply("binary_little_endian", chunk=chunk[1:], vertex=vertex))


def test_splats_imported_by_blender_keep_their_opacity(tmp_path):
    shape = read(tmp_path, "a.ply", splats("binary_little_endian", np.float32([0, 0.5, 1]))[1])
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.ply_import(filepath=str(tmp_path / "a.ply"))
    item = bpy.context.active_object
    source = read_source(item, object_frame(item), bpy.context.evaluated_depsgraph_get(), False)()
    assert np.array_equal(source.opacity, shape.opacity)


def test_joined_shapes_keep_their_opacity():
    faint, plain = Shape(np.eye(3), opacity=[0, 0.5, 1]), Shape(np.eye(3))
    joined = join_placed([(faint, np.diag([2, 2, 2, 1])), (plain, np.eye(4))])
    assert joined.opacity.tolist() == [0, 0.5, 1, 1, 1, 1]
    assert join_placed([(plain, np.eye(4))] * 2).opacity is None


@pytest.mark.parametrize("opacity", [[1, 1], [0, 1, 2], [0, 1, np.nan], "abc", [[1], [1, 1]]])
def test_opacity_is_checked(opacity):
    with pytest.raises(MeshFlowError, match="opacity must be"):
        Shape(np.eye(3), opacity=opacity)
