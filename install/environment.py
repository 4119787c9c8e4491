"""The pinned development environment, in the checkout's .venv."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
REQUIREMENTS = CHECKOUT / "install" / "requirements.txt"
ENVIRONMENT = CHECKOUT / ".venv"
PYTHON_VERSIONS = ("3.11", "3.13")  # The only ones that bpy is built for.


class SetupError(Exception):
    """Something that the user must provide is missing."""


def prepare_environment() -> Path:
    """Creates or updates the environment, and returns its Python."""
    python = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    # Written last, so that an interrupted set-up is run again.
    stamp = ENVIRONMENT / "meshflow-installed"
    inputs = REQUIREMENTS.read_bytes() + (CHECKOUT / "pyproject.toml").read_bytes()
    wanted = hashlib.sha256(inputs + os.fsencode(CHECKOUT)).hexdigest()
    if python.exists() and stamp.exists() and stamp.read_text() == wanted:
        return python

    print(f"Setting up {ENVIRONMENT}. This downloads PyTorch and Blender, once.", flush=True)
    if not (python.exists() and stamp.exists()):
        subprocess.run([find_python(), "-m", "venv", ENVIRONMENT], check=True)
    pip: list[str | Path] = [python, "-m", "pip", "install"]
    subprocess.run([*pip, "--requirement", REQUIREMENTS], check=True)
    subprocess.run([*pip, "--no-build-isolation", "--editable", CHECKOUT], check=True)
    stamp.write_text(wanted)
    return python


def find_python() -> Path:
    running = f"{sys.version_info.major}.{sys.version_info.minor}"
    if running in PYTHON_VERSIONS:
        return Path(sys.executable)
    for version in PYTHON_VERSIONS:
        if found := shutil.which(f"python{version}"):
            return Path(found)
    raise SetupError(
        f"Blender's bpy module needs Python {' or '.join(PYTHON_VERSIONS)}, and this is {running}. "
        "Install one of those and run the command with it."
    )
