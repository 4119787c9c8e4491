"""The installer, with real pip, against tiny wheels and an index on this machine."""

import errno
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
from mock_index import TORCH, MockIndex, bare_python, make_wheel, make_wheels

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.progress import ignore_progress
from meshflow_addon.meshflow_blender.libraries import host, job, locks, state, wheels
from meshflow_addon.meshflow_blender.libraries.builds import Build
from meshflow_addon.meshflow_blender.libraries.installer import Installer
from meshflow_addon.meshflow_blender.libraries.store import CONTENTS, Store

from processes import CHECKOUT, run_python

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the bare Python needs symlinks")
BUILD = Build("cpu", "the CPU", False, 620_000, 620_000)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return bare_python(tmp_path_factory.mktemp("bare"))


@pytest.fixture
def index(tmp_path, monkeypatch, python):
    site = next(python.parents[1].glob("lib/*/site-packages"))
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr("site.getsitepackages", lambda: [str(site)])
    with MockIndex(make_wheels(tmp_path / "served")) as index:
        index.only_index(monkeypatch)
        yield index


@pytest.fixture
def installer(tmp_path, index):
    return Installer(Store(tmp_path / "héros 01"), BUILD, None, ignore_progress)


def folders(store):
    return {path.name for path in store.folder.iterdir() if path.is_dir()}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_install_suits_blenders_numpy_and_leaves_out_triton(installer, index):
    reports = []
    receipt = replace(installer, progress=lambda *report: reports.append(report)).install()
    site = installer.store.folder / receipt.site
    names = {path.name for path in site.iterdir()}
    assert {"torch", "helper.py", "scipy-1.13.dist-info", "PIL", "laspy"} <= names
    assert not [name for name in names if name.startswith(("numpy", "triton"))]
    assert index.downloads("numpy") == index.downloads("triton") == 0
    assert not (site / "torch" / "include").exists()
    assert receipt.torch == "2.6"
    assert folders(installer.store) == {receipt.site}
    shares, stages = zip(*reports, strict=True)
    assert list(shares) == sorted(shares)
    assert list(dict.fromkeys(stages)) == ["Downloading", "Unpacking", "Testing"]


def test_two_installs_at_once_download_once(installer, index):
    stages = set()
    installer = replace(installer, progress=lambda done, stage: stages.add(stage))
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(Installer.install, [installer] * 2)
    assert first == second == installer.store.receipt()
    assert index.downloads("torch") == 1
    assert "Waiting for another Blender's install" in stages


def test_a_download_shows_progress_and_can_be_cancelled(installer, index):
    index.fault = "stall"
    running = job.Job(lambda progress: replace(installer, progress=progress).install())
    wait_until(lambda: running.done > 0.2)
    assert running.done < 0.4  # Half of the download
    assert state.status() is state.Status.INSTALLING
    running.cancelled.set()
    running.thread.join(5)
    assert not state.process.is_installing
    assert not running.error
    assert folders(installer.store) == set()


def test_a_killed_install_is_never_used_and_is_finished_later(installer, index, tmp_path):
    script = f"""import os, pathlib, sys
from meshflow_addon.meshflow_blender.libraries.installer import Build, Installer, Store
def die(done, stage):
    if stage == "Unpacking":
        os.kill(os.getpid(), 9)
Installer(Store(pathlib.Path(sys.argv[1])), {BUILD!r}, None, die).install()
"""
    store = installer.store
    (tmp_path / "meshflow_addon").symlink_to(CHECKOUT)
    assert run_python("-c", script, store.folder, cwd=tmp_path, check=False).returncode == -9
    assert store.receipt() is None
    assert len(folders(store)) == 2
    receipt = installer.install()
    assert folders(store) == {receipt.site}
    assert index.downloads("torch") == 1


def test_damage_is_repaired_without_disturbing_a_blender_that_runs(installer):
    store, first = installer.store, installer.install()
    library = store.folder / first.site / "torch" / "lib" / "big.so"
    library.write_bytes(library.read_bytes()[::-1])
    with locks.hold(store.folder / first.site / CONTENTS):
        second = installer.install()
    assert folders(store) == {first.site, second.site}
    store.sweep_if_idle()
    assert folders(store) == {second.site}
    assert installer.install() == second


def test_saved_wheels_install_with_no_network(installer, index, tmp_path, monkeypatch):
    folder = tmp_path / "my wheels"
    installer.save_wheels(folder)
    assert installer.store.receipt() is None
    index.requests.clear()
    monkeypatch.setenv("PIP_FIND_LINKS", f"http://127.0.0.1:{index.server_port}/simple/torch")
    offline = replace(installer, source=folder)
    receipt = offline.install()
    next(folder.glob("torch-*")).unlink()
    with pytest.raises(MeshFlowError, match=r"my wheels' has no wheel of torch"):
        offline.install(replace=receipt.site)
    assert installer.store.receipt() == receipt
    assert index.requests == []


def test_blenders_own_packages_are_completed_but_not_copied(installer, index, monkeypatch):
    make_wheel(index.folder, "lazrs", "1", {"lazrs.py": ""})
    make_wheel(index.folder, "laspy", "2.9", {"laspy.py": ""}, ["lazrs; extra == 'lazrs'"])
    versions = host.packages() | {"laspy": host.Package("2.5"), "torch": host.Package("2.6")}
    versions["trimesh"] = host.Package("4.7", needs=("helper",))
    monkeypatch.setattr(host, "packages", lambda: versions)
    monkeypatch.setattr(Installer, "_try", lambda self, site: None)
    site = installer.store.folder / installer.install().site
    assert {path.name for path in site.glob("*.py")} == {"helper.py", "lazrs.py"}
    assert index.downloads("trimesh") == index.downloads("torch") == 0


def test_an_install_that_has_nothing_to_add_succeeds(installer, monkeypatch):
    monkeypatch.setattr(Installer, "_fetch", lambda self, room: [])
    monkeypatch.setattr(Installer, "_try", lambda self, site: None)
    assert installer.install() == installer.store.receipt()


def test_an_old_package_in_blender_does_not_block_the_install(installer, monkeypatch):
    versions = host.packages() | {"pyyaml": host.Package("3.0")}
    monkeypatch.setattr(host, "packages", lambda: versions)
    monkeypatch.setattr(Installer, "_try", lambda self, site: None)
    site = installer.store.folder / installer.install().site
    assert (site / "scipy").exists()
    assert not (site / "yaml").exists()


@pytest.mark.parametrize(
    ("fault", "advice"), [("cut", "damaged or incomplete|failed"), ("refuse", "download failed")]
)
def test_a_failed_download_is_explained(installer, index, fault, advice):
    index.fault = fault
    with pytest.raises(MeshFlowError, match=advice):
        installer.install()
    assert installer.store.receipt() is None
    assert len(list(installer.store.folder.rglob("*.whl"))) == (fault == "refuse")


def test_a_torch_that_does_not_load_is_explained_and_removed(installer, index):
    broken = {"torch/__init__.py": "raise OSError('[WinError 126] c10.dll')"}
    make_wheel(index.folder, "torch", "2.7", TORCH | broken)
    with pytest.raises(MeshFlowError, match=r"Visual C\+\+ Redistributable.*c10\.dll"):
        installer.install()
    assert folders(installer.store) == set()


def test_too_little_room_is_refused_before_the_download(installer, index, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**6))
    with pytest.raises(MeshFlowError, match=r"need about .* has 1 MB free"):
        installer.install()
    assert index.requests == []


def test_a_disk_that_fills_is_explained_and_freed(installer):
    def fill(done, stage):
        if stage == "Unpacking":
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(MeshFlowError, match="is full"):
        replace(installer, progress=fill).install()
    assert folders(installer.store) == set()


@pytest.mark.parametrize("name", ["../out.py", "a-1.data/purelib/../out.py", "a\\..\\..\\out.py"])
def test_a_wheel_cannot_write_outside_its_folder(tmp_path, name):
    wheel = make_wheel(tmp_path, "a", "1", {name: ""})
    with pytest.raises(MeshFlowError, match="damaged"):
        wheels.unpack(wheel, tmp_path / "site", lambda size: None)
    assert list(tmp_path.iterdir()) == []
