"""Keeps one engine loaded between generations, and remembers the last one for the panel."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..engine import MeshFlowError
from ..engine.generate.card import is_published

if TYPE_CHECKING:
    from ..engine import Engine

LIBRARIES = ("torch", "scipy", "safetensors")
SOMETIMES = {"yaml": "pyyaml", "PIL": "pillow"}  # Modules that few runs need, and their packages

last_run: list[tuple[str, str]] = []  # The text and the icon of each line.
_loaded: dict[tuple[Path, str], "Engine"] = {}


def engine_for(folder: Path, device: str) -> "Engine":
    if (folder, device) not in _loaded:
        require(*LIBRARIES, *["yaml"] * is_published(folder))
        from ..engine import Engine

        _loaded.clear()  # First, as a GPU may not hold two.
        _loaded[folder, device] = Engine.load(folder, device)
    return _loaded[folder, device]


def require(*modules: str) -> None:
    if missing := [SOMETIMES.get(name, name) for name in modules if find_spec(name) is None]:
        raise MeshFlowError(
            f"MeshFlow needs {', '.join(missing)} in Blender's Python. "
            f"Run this in a terminal, then restart Blender: {_install_command()}"
        )


def release() -> None:
    _loaded.clear()
    last_run.clear()


def _install_command() -> str:
    import shlex
    import subprocess

    import bpy
    import numpy

    # This folder comes after Blender's own on the path, so Blender keeps its numpy.
    folder = bpy.utils.user_resource("SCRIPTS", path="addons/modules")
    command = [sys.executable, "-m", "pip", "install", "--target", folder, *LIBRARIES]
    command += [*SOMETIMES.values(), f"numpy=={numpy.__version__}"]
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)
