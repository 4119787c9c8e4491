"""Keeps one engine loaded between generations, and remembers the last one for the panel."""

import sys
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ..engine import MeshFlowError

if TYPE_CHECKING:
    from ..engine import Engine

LIBRARIES = ("torch", "scipy", "safetensors")

last_run: list[tuple[str, str]] = []  # The text and the icon of each line.


@lru_cache(maxsize=1)
def engine_on(device: str) -> "Engine":
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise MeshFlowError(
            f"MeshFlow needs {', '.join(missing)} in Blender's Python. "
            f"Run this in a terminal, then restart Blender: {_install_command()}"
        )
    from ..engine import Engine

    return Engine.load(device=device)


def release() -> None:
    engine_on.cache_clear()
    last_run.clear()


def _install_command() -> str:
    import shlex
    import subprocess

    import bpy
    import numpy

    # This folder comes after Blender's own on the path, so Blender keeps its numpy.
    folder = bpy.utils.user_resource("SCRIPTS", path="addons/modules")
    command = [sys.executable, "-m", "pip", "install", "--target", folder, *LIBRARIES]
    command.append(f"numpy=={numpy.__version__}")
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)
