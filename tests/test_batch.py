import argparse
import io
import json
import os
import shutil
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import stand_in_engine
import torch
from PIL import Image

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.batch.extras import Extras
from meshflow_addon.engine.batch.names import assign_names
from meshflow_addon.engine.batch.ranks import Rank
from meshflow_addon.engine.batch.records import Record
from meshflow_addon.engine.cli import main
from meshflow_addon.engine.commands import consent, generate
from meshflow_addon.engine.files.read import read_geometry

from processes import run_python
from sample_files import gltf, gltf_parts, ply, records
from shapes import box, sample

SCRIPT = stand_in_engine.__file__


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("MESHFLOW_MODELS", "HF_HUB_CACHE"):
        monkeypatch.setenv(variable, str(tmp_path / ".models"))


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setitem(sys.modules, stand_in_engine.PIPELINE, stand_in_engine)
    monkeypatch.setattr(stand_in_engine.Engine, "loads", 0)
    return stand_in_engine.Engine


def put(name, content):
    """A number makes a cloud that can be told by it."""
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".png":
        Image.new("RGB", (9, 9), content).save(path)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    elif path.suffix == ".ply":
        path.write_bytes(ply("ascii", vertex=records("x y z", np.full((1, 3), float(content)))))
    else:
        path.write_text(f"{'v ' * (path.suffix == '.obj')}{content} 0 0\n")


def report(output="out"):
    return json.loads(Path(output, "meshflow-report.json").read_text())


def statuses(output="out"):
    return {file["input"]: file["status"] for file in report(output)["files"]}


def batch(*flags, output="out", status=0):
    assert main(["generate", "in", "-o", output, *flags]) == status
    return statuses(output)


def contents(folder="out"):
    files = (path for path in Path(folder).rglob("*.*") if "meshflow" not in str(path))
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in files}


def with_extras(extras, *arguments):
    generate.add_options(parser := argparse.ArgumentParser())
    generate.run(parser.parse_args(arguments), extras)


def test_real_meshes_with_every_option():
    put("in/bad.ply", b"junk")
    np.save("in/box.npy", sample(box(), 2000)[0])
    flags = "--levels", "20,60", "--quads", "--mirror", "x", "--format", "obj", "--device", "cpu"
    assert batch(*flags, status=1) == {"bad.ply": "failed", "box.npy": "done"}
    for level, (mesh, budget) in enumerate(
        zip(report()["files"][1]["meshes"], (60, 20), strict=True)
    ):
        assert mesh["file"] == f"box_LOD{level}.obj"
        saved = read_geometry(Path("out", mesh["file"]))
        assert len(saved.points) == mesh["vertices"] <= budget
        assert mesh["faces"] < mesh["triangles"] == len(saved.faces)


def test_a_bad_file_is_reported_and_the_rest_go_on(stand_in, capsys):
    put("in/a.xyz", 1), put("in/b.ply", b"junk"), put("in/deep/c.obj", 3)
    assert list(batch(status=1).values()) == ["done", "failed", "done"]
    assert contents() == {"a.glb": "1 None", "deep/c.glb": "3 None"}
    assert stand_in.loads == 1
    good, bad, _ = report()["files"]
    assert (good["warnings"], good["meshes"][0]["error"]) == (["It is rough."], 0.5)
    assert "does not start like a PLY" in bad["error"]
    assert report()["counts"] == {"done": 2, "skipped": 0, "failed": 1, "pending": 0}
    assert "1 of 3 files failed" in capsys.readouterr().err
    put("in/b.ply", 2)
    assert list(batch().values()) == ["skipped", "done", "skipped"]


def test_a_rerun_redoes_only_what_changed(stand_in):
    for number, name in enumerate("abcd"):
        put(f"in/{name}.xyz", number)
    put("in/e.obj", b"mtllib e.mtl\nv 4 0 0\n")
    batch()
    assert set(batch().values()) == {"skipped"}
    assert stand_in.loads == 1
    assert report()["files"][0]["meshes"]

    put("in/a.xyz", 7), put("in/d.xyz", 3), put("out/b.glb", b"1"), put("in/e.mtl", b"newmtl e")
    os.utime("in/a.xyz", (1, 1))
    Path("out/c.glb").unlink()
    assert list(batch().values()) == ["done", "done", "done", "skipped", "done"]
    assert contents()["a.glb"] == "7 None"
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    assert set(batch(output="copy").values()) == {"skipped"}
    for flags in (["--vertices", "50"], ["--quads"], ["--seed", "1"], ["--format", "stl"]):
        assert set(batch(*flags).values()) == {"done"}


def test_a_changed_model_or_a_damaged_record_is_redone(stand_in):
    put("in/a.xyz", 1), put("model/model.safetensors", b"one")
    batch("--model", "model")
    put("model/model.safetensors", b"two")
    assert batch("--model", "model") == {"a.xyz": "done"}
    (record,) = Path("out/.meshflow").iterdir()
    for content in ("{", "[]", record.read_text().replace('"name": "a"', '"name": "../a"')):
        record.write_text(content)
        assert batch("--model", "model") == {"a.xyz": "done"}
        assert list(Path().rglob("*.glb")) == [Path("out/a.glb")]


def test_a_custom_image_model_is_loaded_and_its_changes_count(stand_in):
    put("in/a.xyz", 1), put("head/model.safetensors", b"one")
    batch("--image-model", "head")
    assert stand_in.image_model == Path("head")
    assert batch("--image-model", "head") == {"a.xyz": "skipped"}
    put("head/second/model.safetensors", b"two")
    assert batch("--image-model", "head") == {"a.xyz": "done"}


def test_shared_stems_get_names_that_last(stand_in):
    put("in/scan.ply", 1), put("in/scan.xyz", 2), put("in/sub/scan.ply", 3)
    batch()
    before = contents()
    assert before == {"scan.glb": "1 None", "scan_xyz.glb": "2 None", "sub/scan.glb": "3 None"}
    put("in/SCAN.csv", 4), put("in/scan_xyz.obj", 5)
    Path("in/scan.ply").unlink()
    batch()
    assert contents() == before | {"SCAN_csv.glb": "4 None", "scan_xyz_obj.glb": "5 None"}


@pytest.mark.parametrize("seed", range(20))
def test_names_never_meet_and_late_ranks_agree(seed):
    rng, folder, endings = np.random.default_rng(seed), Path("/in"), ["_LOD0.ply", ".png"]
    parts = (
        ["", "a/", "A/"],
        ["a", "A", "a_ply", "a_LOD0", "é", "e\u0301"],
        [".ply", ".PLY", ".png"],
    )
    inputs = sorted({"".join(map(rng.choice, parts)) for _ in range(40)})
    protected = [folder / name for name in inputs]
    names = assign_names(inputs, endings, {}, folder, protected)
    files = [
        (name + end).lower().replace("e\u0301", "é") for name in names.values() for end in endings
    ]
    assert len(set(files)) == 2 * len(inputs)
    assert not set(files) & {name.lower() for name in inputs}
    saved = {source: Record(source, names[source]) for source in inputs if rng.random() < 0.5}
    assert assign_names(inputs, endings, saved, folder, protected) == names


@pytest.mark.parametrize("output", ["in", "in/low", "in/in", "."])
def test_inputs_and_outputs_in_one_tree_stay_apart(stand_in, output):
    put("in/a.obj", 1), put("in/b.xyz", 2), put("in/low/b.obj", 3), put("in/in/a.xyz", 4)
    before = contents("in")
    first = batch("--format", "obj", output=output)
    assert batch("--format", "obj", output=output) == dict.fromkeys(first, "skipped")
    assert batch("--levels", "9,30", output=output) == dict.fromkeys(first, "done")
    assert before.items() <= contents("in").items()
    if output != ".":
        assert batch(output="elsewhere").keys() == before.keys()


def test_an_output_that_was_edited_among_the_inputs_is_kept(stand_in):
    put("in/a.xyz", 1)
    batch("--format", "obj", output="in")
    put("in/a.obj", 5)
    assert batch("--format", "obj", output="in") == {"a.obj": "done", "a.xyz": "done"}
    assert contents("in")["a.obj"] == "v 5 0 0\n"


def test_results_can_be_another_batchs_inputs(stand_in):
    put("first/a.obj", 1)
    assert main(["generate", "first", "-o", "in", "--format", "obj"]) == 0
    assert list(batch(status=1)) == ["a.obj"]  # The stand-in's files are not meshes.


def test_side_files_are_not_inputs(stand_in):
    document, data = gltf_parts(np.eye(3), np.array([[0, 1, 2]]))
    put("in/m/b.gltf", gltf(document | {"images": [{"uri": "../my%20map.png"}]}, data))
    put("in/a.obj", b"mtllib a.mtl\nv 1 0 0\n")
    put("in/a.mtl", b"newmtl a\nmap_Kd C:\\art\\Skin.png\nmap_Bump -bm 2 bumps.png\n")
    put("in/license.txt", b"CC BY 4.0\n"), put("in/cloud.txt", 2), put("in/._a.ply", b"junk")
    for name in ("my map", "skin", "bumps", "textures/spare", "guide", "a"):
        put(f"in/{name}.png", "red")
    assert list(batch("--image", "in/guide.png")) == ["a.obj", "a.png", "cloud.txt", "m/b.gltf"]
    assert report()["ignored"]["skin.png"] == "a model's texture"


def test_extras_count_towards_finished(stand_in):
    def write(made, paths):
        paths[".png"].write_text(" ".join(made.names))
        if made.input.stem == "b":
            raise RuntimeError("no light")

    def run(size):
        with pytest.raises(MeshFlowError, match="1 of 2"):
            with_extras(
                Extras((".png",), write, {"size": size}), "in", "-o", "out", "--levels=9,50"
            )
        return statuses()["a.xyz"]

    put("in/a.xyz", 1), put("in/b.xyz", 2)
    assert [run(1), run(1), run(2)] == ["done", "skipped", "done"]
    assert contents() == {"a_LOD0.glb": "1 50", "a_LOD1.glb": "1 9", "a.png": "a_LOD0 a_LOD1"}
    assert report()["files"][1]["error"] == "RuntimeError: no light"
    Path("out/a.png").unlink()
    assert run(2) == "done"

    with_extras(Extras((".png",), write), "in/a.xyz", "-o", "one/x.ply", "--levels=9,50")
    assert contents("one") == {"x_LOD0.ply": "1 50", "x_LOD1.ply": "1 9", "x.png": "x_LOD0 x_LOD1"}
    put("photo.png", "red")
    with pytest.raises(MeshFlowError, match="replace the input"):
        with_extras(Extras((".png",), write), "photo.png", "-o", "photo.glb")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGKILL.")
def test_a_kill_in_mid_write_leaves_no_partial_output(tmp_path):
    for number in range(3):
        put(f"in/{number}.xyz", number)
    command = SCRIPT, "generate", "in", "-o", "out"
    assert run_python(*command, cwd=tmp_path, check=False, KILLED_AT=1).returncode == -9
    assert contents() == {"0.glb": "0 None"}
    assert not report()["complete"]
    assert list(Path("out").rglob("1.glb"))
    run_python(*command, cwd=tmp_path)
    assert list(statuses().values()) == ["skipped", "done", "done"]
    assert [path.suffix for path in Path("out/.meshflow").rglob("*")] == [".json"] * 3


def test_two_ranks_make_one_report_though_the_quick_one_fails(tmp_path):
    put("in/0.ply", b"junk")
    for number in range(1, 6):
        put(f"in/{number}.xyz", number)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = "-m", "torch.distributed.run", "--nproc-per-node=2", f"--master-port={port}"
    command = SCRIPT, "generate", "in", "-o", "out", "--device=cpu"
    done = run_python(*launch, "--master-addr=127.0.0.1", *command, cwd=tmp_path, check=False)
    assert done.returncode != 0
    assert report()["complete"], done.stderr
    devices = [file.get("device") for file in report()["files"]]
    assert devices == [None, "rank 1", "rank 0", "rank 1", "rank 0", "rank 1"]
    assert len(contents()) == 5


def test_the_local_rank_picks_the_gpu(monkeypatch):
    chosen = []
    gpus = SimpleNamespace(
        is_available=lambda: True, device_count=lambda: 2, set_device=chosen.append
    )
    monkeypatch.setattr(torch, "cuda", gpus)
    for name, value in {"RANK": "7", "WORLD_SIZE": "8", "LOCAL_RANK": "3"}.items():
        monkeypatch.setenv(name, value)
    devices = [Rank.from_environment().device(name) for name in ("auto", "cuda:0", "cpu")]
    assert (devices, chosen) == (["cuda:1", "cuda:0", "cpu"], [1])
    monkeypatch.setenv("RANK", "8")
    with pytest.raises(MeshFlowError, match="below WORLD_SIZE"):
        Rank.from_environment()


@pytest.mark.parametrize("answer", ["y\n", "n\n", "", None])
def test_dino_is_downloaded_only_after_a_yes(stand_in, monkeypatch, capsys, answer):
    downloads = []
    monkeypatch.setattr(consent, "download", lambda name, progress: downloads.append(name))
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n" if answer is None else answer))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: answer is not None)
    put("photo.png", "red")
    agreed = answer == "y\n"
    assert main(["generate", "photo.png", "-o", "photo.glb"]) == (not agreed)
    said = capsys.readouterr().err
    assert downloads == ["dinov2"] * agreed
    assert ("88 MB, licence Apache-2.0" in said) == (answer is not None)
    assert ("meshflow download dinov2" in said) != agreed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("empty -o out", "has no clouds"),
        ("in -o in/a.xyz", "must be one too"),
        ("in -o out --levels 100,2", "vertices must be"),
        ("in -o out --levels 100,x", "not a list"),
        ("in -o out --levels 100 --vertices 50", "not allowed with"),
        ("in -o out --jobs 0", "1 or more"),
        ("in/a.xyz -o a.obj --format ply", "must be a .ply"),
    ],
)
def test_a_bad_request_writes_nothing(stand_in, capsys, arguments, cause):
    put("in/a.xyz", 1), put("empty/notes.md", 1)
    before = set(Path().rglob("*"))
    with pytest.raises(SystemExit, match=r"[12]"):
        raise SystemExit(main(["generate", *arguments.split()]))
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert set(Path().rglob("*")) == before
