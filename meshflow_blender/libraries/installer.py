"""Fetches the libraries, unpacks them, tries them, and only then puts them in force."""

import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...engine.errors import MeshFlowError
from ...engine.files.atomic import replacing
from ...engine.hub import format_size
from ...engine.progress import Progress
from . import advice, requirements, wheels
from .builds import Build
from .fetch import Fetcher
from .processes import POLL, run_python
from .store import Contents, Receipt, Store, delete

STARTED, FETCHED, UNPACKED = 0.01, 0.7, 0.93  # Places on the progress bar
TRIAL = """
import importlib, sys
sys.path.append(sys.argv[1])
for module in sys.argv[2:]:
    importlib.import_module(module)
import numpy, scipy.spatial, torch
torch.from_numpy(numpy.ones(1))
"""


@dataclass(frozen=True)
class Installer:
    store: Store
    build: Build
    source: Path | None  # A folder of wheels, in place of the network
    progress: Progress  # Cancels by raising anything but a MeshFlowError or an OSError.
    is_online: bool = True

    def install(self, replace: str | None = None) -> Receipt:
        """Keeps an install that is whole and up to date, unless its site is named in `replace`."""
        with self._working():
            receipt = self.store.receipt()
            if receipt and receipt.site != replace and self._serves(receipt):
                return receipt
            found = self._fetch(room=self.build.download + self.build.installed)
            site = self.store.folder / f"site-{secrets.token_hex(3)}"
            contents = self._unpack(found, site)
            self._try(site)
            torch = dict(map(wheels.name_and_version, found)).get("torch", "")
            size = sum(size for size, _ in contents.values())
            receipt = Receipt(site.name, self.build.name, torch, list(requirements.wanted()), size)
            self.store.commit(receipt, contents)
            return receipt

    def save_wheels(self, folder: Path) -> None:
        """Fills a folder from which machines with the same Blender can install offline."""
        with self._working():
            for wheel in self._fetch(room=2 * self.build.download):
                self.progress(UNPACKED, "Saving")
                try:
                    with replacing(folder / wheel.name) as partial:
                        shutil.copyfile(wheel, partial)
                except OSError as error:
                    raise MeshFlowError(advice.for_disk(error, folder)) from error

    @contextmanager
    def _working(self) -> Iterator[None]:
        try:
            with self.store.locked(self._wait):
                self.store.sweep()
                self.store.log.write_bytes(b"")
                has_failed = False
                try:
                    yield
                except MeshFlowError:
                    has_failed = True
                    raise
                finally:
                    for folder in self.store.work.glob("*"):  # The next try can use torch's wheel.
                        if not (has_failed and folder.name.startswith("torch-")):
                            delete(folder)
                    if not any(self.store.work.glob("*")):
                        delete(self.store.work)
                    self.store.sweep()
        except OSError as error:
            raise MeshFlowError(advice.for_disk(error, self.store.folder)) from error

    def _wait(self) -> None:
        self.progress(0, "Waiting for another Blender's install")
        time.sleep(POLL)

    def _serves(self, receipt: Receipt) -> bool:
        if receipt.requirements != list(requirements.wanted()):
            return False
        return not self.store.damaged_file(receipt, self._meter("Checking", receipt.size, 0, 1))

    def _check_room(self, needed: int) -> None:
        if needed > (free := shutil.disk_usage(self.store.folder).free):
            raise MeshFlowError(
                f"The libraries need about {format_size(needed)} to install, and the disk that "
                f"holds {str(self.store.folder)!r} has {format_size(free)} free. Make room first."
            )

    def _fetch(self, room: int) -> list[Path]:
        if self.source is None and not self.is_online:
            raise MeshFlowError(advice.OFFLINE)
        self._check_room(room)
        stage = "Reading the wheels" if self.source else "Downloading"
        most = 0

        def on_size(size: int) -> None:
            nonlocal most
            most = max(most, size)
            self.progress(min(STARTED + FETCHED * most / self.build.download, FETCHED), stage)

        return Fetcher(self.build, self.source, self.store.work, self.store.log, on_size).fetch()

    def _unpack(self, found: list[Path], site: Path) -> Contents:
        total = sum(map(wheels.unpacked_size, found))
        self._check_room(total)
        on_write = self._meter("Unpacking", total, FETCHED, UNPACKED)
        contents: Contents = {}
        site.mkdir()  # It stays empty if Blender has every library.
        for wheel in found:
            contents |= wheels.unpack(wheel, site, on_write)
        return contents

    def _try(self, site: Path) -> None:
        """In another process, where a crash is harmless. This also compiles their code."""
        modules = map(requirements.module_name, requirements.wanted())
        arguments = ["-c", TRIAL, str(site), *modules]
        failure = run_python(arguments, self.store.log, lambda: self.progress(UNPACKED, "Testing"))
        if failure is not None:
            delete(self.store.work)
            raise MeshFlowError(advice.for_import(failure, "Try again, or choose another build."))

    def _meter(self, stage: str, total: int, start: float, end: float) -> Callable[[int], None]:
        done = 0

        def advance(size: int) -> None:
            nonlocal done
            done += size
            self.progress(start + (end - start) * done / total, stage)

        return advance
