"""The packages in Blender's own Python, which the libraries must suit and never replace."""

import re
import site
import zipfile
from importlib.metadata import distributions
from pathlib import Path

import numpy

from .requirements import package_name


def packages() -> dict[str, str]:
    """Names and versions. Other add-ons' packages don't count, as they may go at any time."""
    versions: dict[str, str] = {}
    for found in distributions(path=site.getsitepackages()):
        name, version = found.name, found.version or ""  # Broken metadata has neither.
        if name and re.fullmatch(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.(post|dev)\d+)*(\+\w+)?", version):
            versions.setdefault(package_name(name), version)
    return versions | {"numpy": numpy.__version__}


def write_constraints(versions: dict[str, str], folder: Path) -> Path:
    """Pins each package to an empty wheel, so that pip resolves around it and fetches no copy."""
    folder.mkdir()
    lines = []
    for name, version in versions.items():
        stem = f"{name.replace('-', '_')}-{version}"
        path = folder / f"{stem}-py3-none-any.whl"
        with zipfile.ZipFile(path, "w") as wheel:
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            wheel.writestr(f"{stem}.dist-info/METADATA", metadata)
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        lines.append(f"{name} @ {path.as_uri()}\n")
    constraints = folder / "constraints.txt"
    constraints.write_text("".join(lines), encoding="ascii")
    return constraints
