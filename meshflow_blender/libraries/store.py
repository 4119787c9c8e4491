"""The folder that holds the libraries, and the receipt that says which install in it is whole.

Each install gets a new subfolder, and the receipt is written last. So a kill at any moment leaves
the earlier install in force, and no file changes under a Blender that has it loaded.
"""

import json
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from ...engine.files.atomic import replacing
from . import locks

CONTENTS = "contents.json"  # In each install. Every Blender that uses the install holds it open.
CHUNK = 1 << 20
Contents = dict[str, tuple[int, int]]  # The size and CRC of each file


@dataclass(frozen=True)
class Receipt:
    site: str  # The subfolder's name
    build: str  # The name of the PyTorch build that was asked for
    torch: str  # The version that came
    requirements: list[str]
    size: int


@dataclass(frozen=True)
class Store:
    folder: Path

    @property
    def work(self) -> Path:
        """Exists only while an install is running, or after one did not finish."""
        return self.folder / "work"

    @property
    def log(self) -> Path:
        return self.folder / "install.log"

    def receipt(self) -> Receipt | None:
        try:
            receipt = Receipt(**json.loads((self.folder / "receipt.json").read_bytes()))
            return receipt if (self.folder / receipt.site / CONTENTS).is_file() else None
        except (OSError, ValueError, TypeError):
            return None

    def commit(self, receipt: Receipt, contents: Contents) -> None:
        (self.folder / receipt.site / CONTENTS).write_text(json.dumps(contents))
        with replacing(self.folder / "receipt.json") as partial:
            partial.write_text(json.dumps(asdict(receipt)))

    def damaged_file(self, receipt: Receipt, on_read: Callable[[int], None] | None) -> str | None:
        """A file that is lost or changed. Compares sizes, and with `on_read` every byte too."""
        site, name = any_length(self.folder / receipt.site), CONTENTS
        try:
            for name, (size, crc) in json.loads((site / CONTENTS).read_bytes()).items():
                path = site / name
                if path.stat().st_size != size or (on_read and _crc(path, on_read) != crc):
                    return str(name)
        except (OSError, json.JSONDecodeError, UnicodeError):
            return str(name)
        return None

    @contextmanager
    def locked(self, wait: Callable[[], None]) -> Iterator[None]:
        """Calls `wait` for as long as another process is installing."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "lock").open("ab") as file:
            while not locks.try_lock(file):
                wait()
            yield

    def sweep(self) -> None:
        """Deletes unfinished installs, and replaced ones that nothing uses. Needs the lock."""
        receipt = self.receipt()
        for site in self.folder.glob("site-*"):
            is_current = receipt is not None and site.name == receipt.site
            if not is_current and locks.delete_unless_held(site / CONTENTS):
                delete(site)

    def sweep_if_idle(self) -> None:
        with suppress(OSError), (self.folder / "lock").open("ab") as file:  # It may be read-only.
            if locks.try_lock(file):
                self.sweep()


def delete(folder: Path) -> None:
    shutil.rmtree(any_length(folder), ignore_errors=True)


def any_length(path: Path) -> Path:
    """Lifts Windows' limit of 260 characters, which some of PyTorch's files pass in a profile."""
    if sys.platform == "win32" and not (text := str(path.absolute())).startswith("\\\\"):
        return Path(f"\\\\?\\{text}")
    return path


def _crc(path: Path, on_read: Callable[[int], None]) -> int:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            crc = zlib.crc32(chunk, crc)
            on_read(len(chunk))
    return crc
