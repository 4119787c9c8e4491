"""The packages in Blender's own Python, which the libraries must suit and never replace."""

import re
import site
import zipfile
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path

import numpy

from .requirements import package_name, without_harmful

VERSION = re.compile(r"\d+(\.\d+)*((a|b|rc)\d+)?(\.(post|dev)\d+)*(\+\w+)?")


@dataclass(frozen=True)
class Package:
    version: str
    needs: tuple[str, ...] = ()  # Which may not all be there


def packages() -> dict[str, Package]:
    """Other add-ons' packages don't count, as they may go at any time."""
    found: dict[str, Package] = {}
    for package in distributions(path=site.getsitepackages()):
        if package.name and VERSION.fullmatch(package.version or ""):  # Metadata can be broken.
            needs = tuple(without_harmful(package.requires or ()))
            found.setdefault(package_name(package.name), Package(package.version, needs))
    return found | {"numpy": Package(numpy.__version__)}


def write_constraints(provided: dict[str, Package], folder: Path) -> Path:
    """Pins each package to an empty wheel, so that pip resolves around it and fetches no copy."""
    folder.mkdir()
    lines = []
    for name, package in provided.items():
        stem = f"{name.replace('-', '_')}-{package.version}"
        path = folder / f"{stem}-py3-none-any.whl"
        headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {package.version}"]
        headers += [f"Requires-Dist: {line}" for line in package.needs]
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(headers))
            wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        lines.append(f"{name} @ {path.as_uri()}\n")
    constraints = folder / "constraints.txt"
    constraints.write_text("".join(lines), encoding="ascii")
    return constraints
