"""Lint, types and tests."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from .environment import CHECKOUT

SOURCE_FOLDERS = ("engine", "meshflow_blender", "install", "benchmarks")
TIME_LIMIT = 14 * 60  # Seconds. A crashed bpy can hang instead of exiting.


def run_checks(python: Path) -> None:
    def run(*arguments: str | Path, folder: Path = CHECKOUT) -> None:
        print("==", *arguments, flush=True)
        subprocess.run([python, "-m", *arguments], cwd=folder, check=True, timeout=TIME_LIMIT)

    run("ruff", "check")
    run("ruff", "format", "--check")
    # mypy names a package after its folder, and the checkout's folder may have any name.
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(scratch, "meshflow_addon")
        for name in SOURCE_FOLDERS:
            shutil.copytree(CHECKOUT / name, package / name)
        shutil.copy(CHECKOUT / "__init__.py", package)
        options = (
            "--config-file",
            CHECKOUT / "pyproject.toml",
            "--cache-dir",
            CHECKOUT / ".mypy_cache",
        )
        run("mypy", *options, package.name, folder=package.parent)
    run("pytest")
