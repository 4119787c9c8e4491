"""Builds the extension's zip with Blender's own tool, from the list in blender_manifest.toml."""

import subprocess
import tomllib
from pathlib import Path

from .environment import CHECKOUT

# Without importing bpy, which needs system libraries that the tool does not.
FIND_TOOL = """
import importlib.util, pathlib
folder = pathlib.Path(importlib.util.find_spec("bpy").origin).parent
print(next(folder.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py")))
"""


def build_extension(python: Path, folder: Path) -> Path:
    """`python` must have bpy. The zip gets its name only once it has passed the validator."""
    manifest = tomllib.loads((CHECKOUT / "blender_manifest.toml").read_text(encoding="utf-8"))
    archive = folder.resolve() / f"{manifest['id']}-{manifest['version']}.zip"
    partial = archive.with_suffix(".partial.zip")
    tool = subprocess.check_output([python, "-X", "utf8", "-c", FIND_TOOL], encoding="utf-8")
    command: list[str | Path] = [python, tool.strip()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        build: list[str | Path] = ["build", "--source-dir", CHECKOUT, "--output-filepath", partial]
        subprocess.run([*command, *build], check=True)
        subprocess.run([*command, "validate", partial], check=True)
        partial.replace(archive)
    finally:
        partial.unlink(missing_ok=True)
    return archive
