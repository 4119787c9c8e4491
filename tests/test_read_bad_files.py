"""Damaged files give one line that names the cause, and never a crash or part of a shape."""

import struct
import tracemalloc

import numpy as np
import pytest

from meshflow_addon.engine import MeshFlowError, limits

import sample_files as make
from sample_files import read
from shapes import lump

MESH = lump(0).submesh([range(40)], append=True)
POINTS, FACES = np.array(MESH.vertices), np.array(MESH.faces)
ROWS, POLYGONS = make.records("x y z", POINTS), [*FACES.tolist(), [0, 1, 2, 3]]
SAW = np.array([[step, step % 2, 0] for step in range(4999)] + [[0, -9, 0]])
FILES = {
    **{f"{kind}.ply": make.ply(kind, POLYGONS, vertex=ROWS) for kind in make.ORDERS},
    **{f"{kind}.pcd": make.pcd(kind, ROWS) for kind in ("ascii", "binary", "binary_compressed")},
    **{f"{kind}.stl": make.stl(kind, MESH.triangles) for kind in ("ascii", "binary")},
    "a.off": make.off(POINTS, POLYGONS),
    "a.obj": make.obj(POINTS, POLYGONS),
    "a.pts": f"{len(POINTS)}\n{make.lines(POINTS.tolist())}".encode(),
    "a.npy": make.npy(POINTS),
    "a.las": make.las(POINTS, compress=False),
    "a.laz": make.las(POINTS, compress=True),
    "a.glb": make.glb(*make.gltf_parts(POINTS, FACES)),
    "a.gltf": make.gltf(*make.gltf_parts(POINTS, FACES)),
}


def refusal(folder, name, content):
    with pytest.raises(MeshFlowError) as caught:
        read(folder, name, content)
    assert "\n" not in str(caught.value)
    return str(caught.value).partition(f"{name}': ")[2]


@pytest.mark.parametrize("name", [name for name in FILES if name != "a.obj"])  # It has no counts.
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    content = FILES[name]
    read(tmp_path, name, content)
    for end in np.random.default_rng(0).integers(0, len(content) - 80, 25):
        refusal(tmp_path, name, content[:end])
    half = content[: len(content) * 3 // 4]
    half = half[: half.rfind(b"\n")] if name.startswith(("ascii", "a.off", "a.pts")) else half
    assert any(words in refusal(tmp_path, name, half) for words in ("ends", "cut short"))


@pytest.mark.parametrize("name", FILES)
def test_changed_bytes_give_a_shape_or_a_refusal(tmp_path, name):
    rng = np.random.default_rng(0)
    for _ in range(60):
        content = np.frombuffer(FILES[name], np.uint8).copy()
        content[rng.integers(0, rng.choice([400, len(content)]), 2)] = rng.integers(0, 256, 2)
        try:
            read(tmp_path, name, content.tobytes())
        except MeshFlowError as error:
            assert "\n" not in str(error)


@pytest.mark.parametrize("name", FILES)
def test_other_content_is_refused(tmp_path, name):
    noise = np.random.default_rng(0).bytes(5000)
    for content in (b"", noise, bytes(5000), b"<html>Not found</html>\n", b"x" * 10**6):
        assert not refusal(tmp_path, name, content).startswith("it is not a valid")


def test_a_damaged_laz_chunk_table_does_not_end_the_process(tmp_path):
    content = bytearray(FILES["a.laz"])
    (points_start,) = struct.unpack_from("<I", content, 96)
    (table,) = struct.unpack_from("<q", content, points_start)
    struct.pack_into("<I", content, table + 4, 2**32 - 1)
    assert "damaged" in refusal(tmp_path, "a.laz", content)


def claiming(name, count):
    content, real = FILES[name], str(len(POINTS)).encode()
    if name.endswith((".stl", ".las", ".laz")):
        at = 80 if name.endswith(".stl") else 107
        return content[:at] + struct.pack("<I", count) + content[at + 4 :]
    before = {"ply": b"vertex ", "pcd": b"POINTS ", "off": b"note\n", "npy": b"(", "pts": b""}
    start = before[name[-3:]]
    return content.replace(start + real, start + str(count).encode(), 1)


@pytest.mark.parametrize("count", [limits.MAX_POINTS, 10**8])
@pytest.mark.parametrize("name", sorted(FILES.keys() - {"a.obj", "ascii.stl", "a.glb", "a.gltf"}))
def test_a_huge_count_in_a_header_costs_nothing(tmp_path, name, count):
    read(tmp_path, name, FILES[name])  # Imports its library.
    tracemalloc.start()
    try:
        cause = refusal(tmp_path, name, claiming(name, count))
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()
    assert any(words in cause for words in ("limit", "ends", "cut short", "match", "not valid"))


@pytest.mark.parametrize("name", FILES)
def test_too_many_points_are_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_POINTS", 10)
    assert "limit" in refusal(tmp_path, name, FILES[name])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xyz", "1 2 3\n" * 20_000 + "\n4 five 6\n", "line 20002"),
        ("a.xyz", "1 2 3\n".encode("utf-16"), "not UTF-8"),
        ("a.csv", "x,y,z\n1,5,2,5,3,5\n", "decimal commas"),
        ("a.obj", "v 1 2 3\nf 1 1 1.5\n", "line 2"),
        ("a.obj", "v 1 2 3\nf 1 1 4294967297\n", "does not exist"),
        ("a.obj", make.obj(SAW, [range(len(SAW))]), "5,000 corners"),
        ("a.off", "OFF\n1 1 0\n1 2 3\n999999999 0 0 0\n", "line 4"),
        ("a.ply", "ply\nformat ascii 1.0\nelement vertex -1\nend_header\n", "line 3"),
        ("a.ply", make.ply("ascii", vertex=make.records("u v w", POINTS)), "no x, y and z"),
        ("a.npy", make.npy(np.zeros((40, 2))), "(40, 2)"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_the_cause_is_named(tmp_path, name, content, cause):
    assert cause in refusal(tmp_path, name, content)
