"""The libraries that the engine needs, as pyproject.toml lists them."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PROJECT = Path(__file__).parents[2] / "pyproject.toml"
MODULES = {"pillow": "PIL", "pyyaml": "yaml"}  # Those that are not named after their package
# Triton crashes Blender, and PyTorch wants a newer setuptools only to build C++ extensions.
HARMFUL = re.compile(r"(pytorch-)?triton.*|setuptools")


@cache
def required() -> tuple[str, ...]:
    if PROJECT.exists():
        return _listed()
    from importlib.metadata import requires  # Under pip, the list is in the package's metadata.

    return tuple(line for line in requires("meshflow-addon") or () if "extra ==" not in line)


@cache
def wanted() -> tuple[str, ...]:
    """What an install brings. NumPy is always Blender's own."""
    return tuple(line for line in _listed("las") if package_name(line) != "numpy")


def missing() -> list[str]:
    """The required packages that cannot be imported."""
    return [package_name(line) for line in required() if not _is_importable(module_name(line))]


def without_harmful(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if not HARMFUL.fullmatch(package_name(line))]


def package_name(text: str) -> str:
    """The normalised name at the start of a requirement."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", text.strip())[0]).lower()


def module_name(requirement: str) -> str:
    name = package_name(requirement)
    return MODULES.get(name, name.replace("-", "_"))


def _listed(*extras: str) -> tuple[str, ...]:
    import tomllib

    project = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]
    optional = (line for extra in extras for line in project["optional-dependencies"][extra])
    return *project["dependencies"], *optional


def _is_importable(module: str) -> bool:
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):  # Another add-on left a stand-in in sys.modules.
        return False
    return spec is not None and spec.origin is not None  # A leftover empty folder has no origin.
