import argparse
import errno
import os
import random
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from mock_hub import TOKEN, MockHub

from meshflow_addon.engine import MeshFlowError
from meshflow_addon.engine.commands import download as command
from meshflow_addon.engine.hub import ENTRIES, default_folder, download, local_folder

from processes import run_python

WEIGHTS = "facebook/meshflow/meshflow/model.pth"
SIZE = 3_000_000


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A mock, with the environment, the library's settings and all sockets confined to it."""
    files = {}
    for entry in ENTRIES.values():
        for path, size in zip(entry.files, (200, SIZE), strict=True):
            key = f"{entry.repository}/{path}"
            files[key] = random.Random(key).randbytes(size)
    mock = MockHub(files)
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "MESHFLOW_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    settings = {
        "HF_ENDPOINT": mock.url(),
        "HF_TOKEN": TOKEN,
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "XDG_CACHE_HOME": str(tmp_path),
        "no_proxy": "*",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    look_up = socket.getaddrinfo

    def look_up_the_mock_only(host, *rest, **options):
        if host != "127.0.0.1":
            pytest.fail(f"A test tried to reach {host}.")
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up_the_mock_only)
    forget_hub_library()
    from meshflow_addon.engine.transfer import folder

    monkeypatch.setattr(folder, "PAUSES", (0, 0))
    yield mock
    forget_hub_library()
    mock.close()


def forget_hub_library():
    """It reads its settings when it is imported."""
    for name in list(sys.modules):
        if name.startswith(("huggingface_hub", "meshflow_addon.engine.transfer")):
            del sys.modules[name]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def published(hub, name="meshflow"):
    entry = ENTRIES[name]
    return {Path(path).name: hub.files[f"{entry.repository}/{path}"] for path in entry.files}


def failure(name="meshflow", folder=None):
    with pytest.raises(MeshFlowError) as raised:
        download(name, folder)
    message = str(raised.value)
    assert "\n" not in message and TOKEN not in message
    return message


@pytest.mark.parametrize("name", ENTRIES)
def test_each_model_arrives_and_is_then_found(hub, name):
    with pytest.raises(MeshFlowError, match=f"meshflow download {name}"):
        local_folder(name)
    assert not hub.requests
    shares = []
    folder = download(name, progress=lambda done, stage: shares.append(done))
    assert folder == local_folder(name)
    assert contents(folder) == published(hub, name)
    assert shares == sorted(shares) and shares[-1] == 1 and len(set(shares)) > 3
    for host, _, path, headers in hub.requests:
        assert path.endswith(ENTRIES[name].files)
        assert ("Authorization" in headers) == (host == "hub" and ENTRIES[name].is_gated)


def test_the_command_states_the_terms_first_and_prints_the_folder(hub, tmp_path, capsys):
    parser = argparse.ArgumentParser()
    command.add_options(parser)
    command.run(parser.parse_args(["meshflow", "-o", str(tmp_path / "my modèle")]))
    out, err = capsys.readouterr()
    assert out == f"{tmp_path / 'my modèle'}\n"
    assert err.index("4.5 GB") < err.index("non-commercial") < err.index("Downloading 3 MB")
    assert TOKEN not in err


def test_a_stored_login_is_used(hub, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    assert "hf auth login" in failure()
    assert not hub.requests and not default_folder("meshflow").exists()
    (tmp_path / "huggingface").mkdir(exist_ok=True)
    (tmp_path / "huggingface" / "token").write_text(TOKEN + "\n")
    assert contents(download("meshflow")) == published(hub)


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_broken_connections_are_resumed(hub, honours_ranges):
    hub.cuts, hub.honours_ranges = [100_000, 0, 200_000, 300_000], honours_ranges
    assert contents(download("meshflow")) == published(hub)
    assert hub.ranges()[:3] == [None, "bytes=100000-", "bytes=100000-"]


def test_a_dead_connection_is_given_up_and_resumed_later(hub):
    hub.cuts = [5000, 0, 0]
    assert "carry on" in failure()
    assert not contents(default_folder("meshflow"))
    assert contents(download("meshflow")) == published(hub)
    assert hub.ranges()[-1] == "bytes=5000-"


def test_a_killed_process_is_resumed(hub):
    hub.cuts, hub.stalls = [SIZE // 2], True
    script = "from meshflow_addon.engine.hub import download; download('meshflow')"
    folder, deadline = default_folder("meshflow"), time.monotonic() + 60
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            while sum(path.stat().st_size for path in folder.glob(".*.download")) < SIZE // 3:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            assert "another download" in failure()
        finally:
            process.kill()
    assert not contents(folder)
    assert contents(download("meshflow")) == published(hub)
    assert int(hub.ranges()[-1].removeprefix("bytes=")[:-1]) > SIZE // 4


def test_an_exception_from_progress_cancels_unchanged(hub):
    def cancel(done, stage):
        if done > 0.3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        download("meshflow", progress=cancel)
    assert not contents(default_folder("meshflow"))
    assert contents(download("meshflow")) == published(hub)
    assert hub.ranges()[-1]


def test_a_new_version_is_not_joined_to_an_old_part(hub):
    hub.cuts = [5000, 0, 0]
    failure()
    hub.files[WEIGHTS] = hub.files[WEIGHTS][::-1]
    folder = download("meshflow")
    assert contents(folder) == published(hub)
    assert not list(folder.glob(".*.download"))


def test_damaged_bytes_are_thrown_away(hub):
    hub.damages = True
    assert "model.pth arrived damaged" in failure()
    assert not contents(default_folder("meshflow"))
    hub.damages = False
    assert contents(download("meshflow")) == published(hub)


def test_a_second_download_fetches_only_what_is_damaged(hub):
    folder = download("meshflow")
    (folder / "config.yaml").write_bytes(bytes(200))
    assert contents(download("meshflow")) == published(hub)
    assert len(hub.ranges()) == 1


def test_a_users_own_files_are_kept(hub, tmp_path):
    mine = tmp_path / "config.yaml"
    mine.write_text("mine")
    assert "holds a different config.yaml" in failure(folder=tmp_path)
    assert "cannot be written" in failure(folder=mine)
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (401, "rejects your token"),
        (403, "Accept the licence at https://huggingface.co/facebook/meshflow"),
        (404, "has no file meshflow/config.yaml"),
        (503, "busy or down"),
        (200, "proxy"),
    ],
)
def test_refusals_are_explained(hub, status, cause):
    hub.status = status
    assert cause in failure()


def test_a_malformed_token_is_not_quoted(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", f"“{TOKEN}”")
    assert "stray characters" in failure()


def test_being_offline_is_explained(hub, monkeypatch):
    with patch("socket.socket.connect", side_effect=OSError(errno.ENETUNREACH, "No network")):
        assert "offline" in failure()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    forget_hub_library()
    assert "HF_HUB_OFFLINE" in failure()
    assert not hub.requests


def test_a_full_disk_is_explained(hub):
    with patch.object(shutil, "disk_usage", return_value=SimpleNamespace(free=1_000_000)):
        assert "needs 3 MB" in failure()
    assert not hub.ranges()
    with patch.object(os, "fsync", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        assert "is full" in failure()
    assert not contents(default_folder("meshflow"))


def test_an_unknown_name_lists_the_known(hub):
    assert "dinov2" in failure("dino")


def test_a_copy_in_the_hub_librarys_cache_is_found(hub):
    from huggingface_hub import hf_hub_download

    for path in ENTRIES["meshflow"].files:
        with pytest.raises(MeshFlowError):
            local_folder("meshflow")
        hf_hub_download("facebook/meshflow", path)
    assert contents(local_folder("meshflow")) == published(hub)


def test_the_table_needs_no_libraries():
    script = """
import sys, meshflow_addon.engine.commands.download
assert not {"huggingface_hub", "numpy", "torch", "urllib.request"} & sys.modules.keys()
"""
    run_python("-c", script)
