import json
from dataclasses import asdict

import numpy as np
import pytest
import trimesh

from meshflow_addon.engine import evaluate, read_shape
from meshflow_addon.engine.cli import main

from processes import run_python
from shapes import assert_solid_like, box, lump, sample


@pytest.fixture
def scan(tmp_path):
    np.savetxt(tmp_path / "my scan.xyz", sample(lump(0))[0])
    return tmp_path / "my scan.xyz"


def test_the_command_gives_the_librarys_mesh(engine, scan, tmp_path):
    output = tmp_path / "out.obj"
    options = "--vertices", 200, "--seed", 3, "--device", "cpu"
    done = run_python("-m", "engine", "generate", scan, "-o", output, *options)
    assert "Generating vertices" in done.stderr
    assert "on CPU" in done.stdout
    result = trimesh.load_mesh(output, process=False)
    assert_solid_like(result, lump(0))
    expected = engine.generate(read_shape(scan), vertices=200, seed=3)
    assert np.array_equal(result.vertices, expected.vertices)
    assert f"error {expected.error:.3g}, coverage {expected.coverage:.1%}" in done.stdout
    assert evaluate(expected, output).error_p99 < 1e-6


def test_an_opening_is_closed_only_on_request(tmp_path):
    points = sample(lump(0))[0]
    np.savetxt(tmp_path / "bowl.xyz", points[points[:, 2] < 0.6 * points[:, 2].max()])
    output = tmp_path / "out.ply"
    command = ["generate", str(tmp_path / "bowl.xyz"), "-o", str(output), "--vertices", "100"]
    for flags in ([], ["--close-holes"]):
        assert main(command + flags) == 0
        assert trimesh.load_mesh(output, process=False).is_watertight == bool(flags)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.ply", "-o", "out.obj"], "No such file"),
        ([".", "-o", "out.obj"], "folder"),
        (["few.xyz", "-o", "out.obj"], "Too few points"),
        (["box.obj", "-o", "./box.obj"], "replace the input"),
        (["box.obj", "-o", "out.fbx"], "can be written"),
        (["box.obj", "-o", "out.obj", "--vertices", "2"], "vertices must be"),
        (["box.obj", "-o", "out.obj", "--vertices", "many"], "invalid int"),
        (["box.obj", "-o", "out.obj", "--device", "abacus"], "Unknown device"),
        (["box.obj", "-o", "out.obj", "--model", "."], "Cannot load the model"),
        (["box.obj"], "required"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    trimesh.creation.box().export("box.obj")
    np.savetxt("few.xyz", np.eye(3))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(SystemExit) as stop:
        raise SystemExit(main(["generate", *arguments]))
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code != 0
    assert cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_needs_no_libraries():
    assert "--vertices" in run_python("-S", "-m", "engine", "generate", "--help").stdout
    assert "evaluate" in run_python("-S", "-m", "engine", "--help").stdout


def test_evaluate_gives_the_librarys_figures_without_torch(tmp_path, capsys):
    truth, result = tmp_path / "truth.ply", tmp_path / "result.stl"
    box().export(truth)
    box((2, 1.2, 0.9)).export(result)
    expected = evaluate(truth, result)
    done = run_python("-X", "importtime", "-m", "engine", "evaluate", truth, result, "--json")
    assert json.loads(done.stdout) == asdict(expected)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert "torch" not in imported

    assert main(["evaluate", str(truth), str(result)]) == 0
    table = " ".join(capsys.readouterr().out.split())
    assert f"Error, mean {expected.error_mean:.2f}" in table
    assert "Vertices 8 Faces 12" in table
    assert "Watertight yes" in table


def test_evaluate_refuses_a_cloud_in_one_line(scan, tmp_path, capsys):
    box().export(tmp_path / "box.obj")
    assert main(["evaluate", str(scan), str(tmp_path / "box.obj")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "The truth has no faces" in line
