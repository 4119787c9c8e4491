"""Choosing a build of PyTorch, and knowing whether the libraries can be used."""

import importlib
import subprocess
import sys
from dataclasses import replace

import pytest
from mock_index import make_wheel

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.progress import ignore_progress
from meshflow_addon.meshflow_blender import libraries
from meshflow_addon.meshflow_blender.libraries import builds, requirements, state, wheels
from meshflow_addon.meshflow_blender.libraries.builds import Card, Computer
from meshflow_addon.meshflow_blender.libraries.job import Request
from meshflow_addon.meshflow_blender.libraries.state import Status
from meshflow_addon.meshflow_blender.libraries.store import Receipt, Store


@pytest.mark.parametrize(
    ("system", "card", "variant", "name", "is_on_pypi"),
    [
        ("linux", None, "AUTO", "cpu", False),
        ("linux", None, "CUDA", "cu130", True),
        ("linux", Card(580, 8.9), "AUTO", "cu130", True),
        ("linux", Card(580, 8.9), "CPU", "cpu", False),
        ("linux", Card(580, 6.1), "AUTO", "cu126", False),
        ("linux", Card(550, 8.6), "AUTO", "cu126", False),
        ("linux", Card(515, 8.6), "AUTO", "cpu", False),
        ("win32", None, "AUTO", "cpu", True),
        ("win32", Card(591, 12.0), "AUTO", "cu130", False),
        ("win32", Card(572, 12.0), "AUTO", "cu128", False),
        ("darwin", None, "AUTO", "apple", True),
    ],
)
def test_the_build_suits_the_computer(system, card, variant, name, is_on_pypi):
    build = builds.choose(variant, Computer(system, system == "darwin", card))
    assert (build.name, build.is_on_pypi) == (name, is_on_pypi)


@pytest.mark.parametrize(
    ("computer", "advice"),
    [
        (Computer("darwin", False, None), "Apple silicon"),
        (Computer("darwin", True, None), "no CUDA"),
        (Computer("win32", False, Card(515, 8.6)), "driver needs an update"),
        (Computer("linux", False, Card(550, 3.5)), "card is too old"),
    ],
)
def test_an_impossible_build_is_explained(computer, advice):
    with pytest.raises(MeshFlowError, match=advice):
        builds.choose("CUDA", computer)


@pytest.mark.parametrize(
    ("output", "card"),
    [("581.15, 6.1\n581.15, 8.9\n", Card(581, 8.9)), ("", None), ("550.1, [N/A]", None)],
)
def test_the_best_card_is_found(monkeypatch, output, card):
    monkeypatch.setattr(subprocess, "check_output", lambda *command, **options: output)
    assert builds.this_computer().card == card


def test_libraries_that_are_already_importable_are_ready():
    assert requirements.missing() == []  # So every package's module name is right, too.
    path = list(sys.path)
    libraries.activate()
    assert libraries.is_ready()
    Request("AUTO", None, is_online=False).install(ignore_progress)  # Has nothing to do.
    assert sys.path == path


@pytest.fixture
def store(tmp_path, monkeypatch):
    store = Store(tmp_path / "store")
    monkeypatch.setattr(state, "store", lambda: store)
    monkeypatch.setattr(state, "process", state.Process())
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(requirements, "required", lambda: ("tiny>=1",))
    monkeypatch.setattr(requirements, "wanted", lambda: ("tiny>=1",))
    yield store
    sys.modules.pop("tiny", None)
    state.refresh()


def install(store, site, code=""):
    wheel = make_wheel(store.folder.parent, "tiny", "1", {"tiny/__init__.py": code})
    contents = wheels.unpack(wheel, store.folder / site, lambda size: None)
    store.commit(Receipt(site, "cpu", "2.13", ["tiny>=1"], 1), contents)


def status():
    state.refresh()
    return state.status()


def import_advice():
    libraries.activate()
    with pytest.raises(ImportError) as caught:
        importlib.import_module("tiny")
    return libraries.explain(caught.value)


def test_the_status_follows_the_folder(store):
    with pytest.raises(MeshFlowError, match=r"needs PyTorch.*Click Install Libraries"):
        libraries.activate()
    store.work.mkdir(parents=True)
    assert status() is Status.UNFINISHED
    install(store, "site-a")
    assert status() is Status.READY
    store.commit(replace(store.receipt(), requirements=["tiny"]), {})
    assert status() is Status.OUTDATED
    (store.folder / "receipt.json").write_text('{"site": ')
    assert status() is Status.UNFINISHED


def test_a_lost_file_is_noticed_before_any_import(store):
    install(store, "site-a")
    (store.folder / "site-a/tiny/__init__.py").unlink()
    with pytest.raises(MeshFlowError, match=r"damaged.*Click Repair Libraries"):
        libraries.activate()
    install(store, "site-b", "answer = 42")
    libraries.activate()
    assert importlib.import_module("tiny").answer == 42
    assert not (store.folder / "site-a").exists()


def test_a_failed_import_asks_for_a_repair_and_then_a_restart(store):
    install(store, "site-a", "raise ImportError('bad ELF header')")
    assert "bad ELF header" in import_advice()
    assert status() is Status.DAMAGED
    install(store, "site-b")
    with pytest.raises(MeshFlowError, match="Restart Blender"):
        libraries.activate()


def test_another_add_ons_copy_wins_and_is_named_if_it_fails(store, tmp_path):
    install(store, "site-a")
    (tmp_path / "theirs/tiny").mkdir(parents=True)
    (tmp_path / "theirs/tiny/__init__.py").write_text("raise ImportError('too old')")
    sys.path.append(str(tmp_path / "theirs"))
    assert "theirs" in import_advice()
    assert status() is Status.READY
