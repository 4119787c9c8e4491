"""The speed benchmark's own parts, in small."""

from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks.speed import inputs
from benchmarks.speed.contest import run_set
from benchmarks.speed.features import _in_order
from benchmarks.speed.plot import write_plot
from benchmarks.speed.processes import run_python
from meshflow_addon.engine import read_geometry


def test_the_blender_recipe_fits_a_seeded_scan_within_its_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "SCAN_POINTS", 2000)
    inputs.write_scan_set(tmp_path, 1, seed=0)
    (result,) = run_set("blender", "cpu", tmp_path, "clouds", tmp_path / "out")
    assert result.error < 15
    assert 90 <= len(read_geometry(tmp_path / "out" / "000.ply").points) <= 100


def test_a_command_that_fails_is_not_timed():
    assert run_python("-c", "import time; time.sleep(0.2)").seconds > 0.2
    with pytest.raises(SystemExit, match="ZeroDivisionError"):
        run_python("-c", "1 / 0")


def test_stages_keep_their_order_though_runs_differ():
    assert _in_order([list("acd"), list("abcd"), list("aced")]) == list("abced")


def test_a_linear_cost_is_plotted_as_a_straight_line(tmp_path):
    write_plot(tmp_path / "a.svg", [(count, count / 700) for count in (250, 1000, 7990)])
    dots = ElementTree.parse(tmp_path / "a.svg").findall("{*}circle")
    x, y = np.array([[dot.get("cx"), dot.get("cy")] for dot in dots], float).T
    slopes = np.diff(y) / np.diff(x)
    assert slopes[0] == pytest.approx(slopes[1], rel=0.02)
    assert slopes[0] < 0 < y.min()
