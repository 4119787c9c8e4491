"""Batches that mesh several files at once, in child processes."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch

from meshflow_addon.engine import MeshFlowError, read_shape
from meshflow_addon.engine.batch import jobs
from meshflow_addon.engine.batch.child import Child
from meshflow_addon.engine.cli import main

from shapes import box, lump, sample

FLAGS = "--vertices", "40", "--format", "ply", "--device", "cpu", "--jobs", "2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    np.save("in/a.npy", sample(lump(0), 2000)[0])
    Path("in/b.ply").write_text("junk")
    np.save("in/c.npy", sample(box(), 2000)[0])


def statuses():
    files = json.loads(Path("out/meshflow-report.json").read_text())["files"]
    return [file["status"] for file in files]


def test_jobs_give_the_librarys_meshes_and_report_in_order(engine, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stderr", sys.stdout)
    assert main(["generate", "in", "-o", "out", *FLAGS]) == 1
    said = capsys.readouterr().out
    assert said.index("a.ply: ") < said.index("b.ply: Cannot read") < said.index("c.ply: ")
    assert statuses() == ["done", "failed", "done"]
    for name in "ac":
        engine.generate(read_shape(f"in/{name}.npy"), vertices=40).save("alone.ply")
        assert Path(f"out/{name}.ply").read_bytes() == Path("alone.ply").read_bytes()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no process groups to signal.")
def test_ctrl_c_stops_the_children_and_keeps_what_is_finished():
    for number in range(30):
        os.link("in/a.npy", f"in/more{number}.npy")
    command = [sys.executable, "-m", "meshflow_addon.engine", "generate", "in", "-o", "out", *FLAGS]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    pipes["process_group"] = 0
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
    ) as batch:
        assert "a.ply" in batch.stdout.readline()
        os.killpg(batch.pid, signal.SIGINT)  # As a terminal does
        errors = batch.communicate(timeout=30)[1]  # The children hold this pipe while they live.
    assert (batch.returncode, "Traceback" in errors) == (130, False)
    assert (statuses()[0], statuses()[-1]) == ("done", "pending")
    assert not list(Path("out/.meshflow").glob("rank-*"))


def test_a_child_outlasts_errors_chatter_and_its_own_death():
    child = Child(threads=1)
    try:
        first = child.call(os.getpid)
        assert child.call(print, "chatter", flush=True) is None
        with pytest.raises(MeshFlowError, match="ValueError: sleep length"):
            child.call(time.sleep, -1)
        assert child.call(os.getpid) == first != os.getpid()
        with pytest.raises(MeshFlowError, match="died, with status 3"):
            child.call(os._exit, 3)
        assert child.call(os.getpid) != first
    finally:
        child.stop()
    with pytest.raises(MeshFlowError):
        child.call(os.getpid)


def test_the_usual_jobs_suit_the_cores_the_files_and_the_memory(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12), raising=False)
    monkeypatch.setattr(jobs, "_memory", lambda: 64 * jobs.GB)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    files, model = [Path("in/a.npy"), Path("lost.ply")] * 50, Path()
    assert [jobs.usual_jobs(files[:count], model) for count in (1, 7, 8, 100)] == [1, 1, 2, 12]
    monkeypatch.setattr(jobs, "_memory", lambda: 7 * jobs.GB)
    assert jobs.usual_jobs(files, model) == 3
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert jobs.usual_jobs(files, model) == 2


@pytest.mark.parametrize(("free", "count"), [(1, 1), (3, 1), (7, 3)])
def test_a_gpu_gets_the_jobs_that_fit(monkeypatch, free, count):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free * jobs.GB, 80 * jobs.GB))
    assert jobs.jobs_that_fit("auto", Path()) == count
    assert jobs.jobs_that_fit("cpu", Path()) == jobs.MOST_JOBS
