"""Gathers the wheels with pip, which knows the user's mirror, proxy and certificates."""

import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from ...engine.errors import MeshFlowError
from . import advice, host, requirements, wheels
from .builds import TESTED_TORCH, Build
from .processes import run_python
from .requirements import package_name
from .store import delete


@dataclass(frozen=True)
class Fetcher:
    build: Build
    source: Path | None  # A folder of wheels, in place of the network
    work: Path
    log: Path
    on_size: Callable[[int], None]  # Told the bytes fetched so far

    def fetch(self) -> list[Path]:
        """Every wheel that Blender's own Python lacks."""
        kept = self.work / f"torch-{self.build.name}"  # By an earlier try that failed after it
        self.work.mkdir(parents=True, exist_ok=True)
        for leftover in self.work.iterdir():
            if leftover != kept or self.source:
                delete(leftover)
        provided = host.packages()
        needs = {package_name(line): line for line in requirements.wanted()}
        torch = needs.pop("torch")
        found, lines = [], list(needs.values())
        if "torch" not in provided:
            # Alone, as pip has no other way to leave out one of a package's dependencies.
            found = self._torch(f"{torch},{TESTED_TORCH}", kept)
            lines += requirements.without_harmful(wheels.dependencies(found[0]))
        others = self._others(lines, provided)
        return found + [path for path in others if wheels.name_and_version(path)[0] not in provided]

    def _torch(self, requirement: str, kept: Path) -> list[Path]:
        if not any(kept.glob("*.whl")):
            index = ["--index-url", self.build.index] if self.build.index else []
            folder = self._scratch()
            self._check(self._download(folder, "--no-deps", *index, requirement))
            delete(kept)
            (folder / "wheels").rename(kept)
        return list(kept.glob("*.whl"))

    def _others(self, lines: list[str], provided: dict[str, host.Package]) -> list[Path]:
        # pip would drop the extras of a pinned package.
        with_extras = {package_name(line) for line in lines if "[" in line}
        most = {name: package for name, package in provided.items() if name not in with_extras}
        # If an old package in Blender's Python rules out every choice, suit only its NumPy.
        for pinned in (most, {"numpy": provided["numpy"]}):
            folder = self._scratch()
            constraints = host.write_constraints(pinned, folder / "host")
            failure = self._download(folder, "--constraint", constraints, *lines)
            if not (failure and re.search(advice.CONFLICT, failure)):
                break
            delete(folder)
        self._check(failure)
        return sorted((folder / "wheels").glob("*.whl"))

    def _download(self, folder: Path, *arguments: str | Path) -> str | None:
        command = [*_pip(), "download", "--dest", folder / "wheels", "--only-binary=:all:"]
        command += ["--no-cache-dir", "--no-input", "--disable-pip-version-check"]
        command += ["--progress-bar=off", "--retries=3"]
        # pip's temporary files go here too: they show the progress, and /tmp may be small.
        environment = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
        environment["PIP_REQUIRE_VIRTUALENV"] = "0"
        if self.source:  # With none of pip's settings, which could name a server
            command += ["--isolated", "--no-index", "--find-links", self.source.as_uri()]
            environment["PIP_CONFIG_FILE"] = os.devnull
        return run_python([*command, *arguments], self.log, self._report, environment)

    def _scratch(self) -> Path:
        """A new folder each time, as the pip of a killed Blender may still write to an old one."""
        return Path(tempfile.mkdtemp(prefix="", dir=self.work))

    def _report(self) -> None:
        sizes: dict[str, int] = {}  # By name, as pip ends by copying each file.
        with suppress(OSError):  # It moves them meanwhile.
            for path in self.work.rglob("*.whl"):
                sizes[path.name] = max(sizes.get(path.name, 0), path.stat().st_size)
        self.on_size(sum(sizes.values()))

    def _check(self, failure: str | None) -> None:
        if failure is not None:
            raise MeshFlowError(advice.for_pip(failure, self.work.parent, self.source))


def _pip() -> list[str | Path]:
    if find_spec("pip"):
        return ["-m", "pip"]
    spec = find_spec("ensurepip")  # Its wheel runs as it is, with no change to Blender's Python.
    if spec and spec.origin:
        for wheel in Path(spec.origin).parent.glob("_bundled/pip-*.whl"):
            return [wheel / "pip"]
    raise MeshFlowError(
        "This Blender's Python has no pip. Install your system's python3-pip package, "
        "or use Blender from blender.org."
    )
