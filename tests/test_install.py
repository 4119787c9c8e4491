import subprocess
import sys
from types import SimpleNamespace

import pytest

from install import environment, system_libraries

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lacks libraries")


@pytest.fixture
def commands(monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "run", lambda command, check: commands.append(command))
    monkeypatch.setattr(system_libraries, "DEBIAN_PACKAGES", {"libabsent.so.9": "libabsent9"})
    monkeypatch.setattr("shutil.which", {"apt-get": "apt-get"}.get)
    return commands


@linux_only
def test_a_missing_library_is_named_to_an_ordinary_user(monkeypatch, commands):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    with pytest.raises(environment.SetupError, match=r"libabsent\.so\.9.*install libabsent9"):
        system_libraries.ensure_system_libraries()
    assert commands == []


@linux_only
def test_a_missing_library_is_installed_for_root(monkeypatch, commands):
    monkeypatch.setattr("os.geteuid", lambda: 0)
    system_libraries.ensure_system_libraries()
    assert commands[-1][:2] == ["apt-get", "install"]
    assert commands[-1][-1] == "libabsent9"


def test_an_unsuitable_python_is_explained(monkeypatch, commands):
    python = SimpleNamespace(version_info=SimpleNamespace(major=3, minor=12))
    monkeypatch.setattr(environment, "sys", python)
    with pytest.raises(environment.SetupError, match=r"3\.11 or 3\.13, and this is 3\.12"):
        environment.find_python()
