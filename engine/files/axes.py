"""Which way is up in each format. Imports no libraries."""

from pathlib import Path

Y_UP_SUFFIXES = (".glb", ".gltf", ".obj")


def usual_up(path: Path) -> str:
    return "y" if path.suffix.lower() in Y_UP_SUFFIXES else "z"
