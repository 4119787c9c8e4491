"""Whether this process has the libraries, and what to tell the user when it does not."""

import importlib
import sys
import sysconfig
import threading
import time
from dataclasses import dataclass
from enum import Enum
from functools import cache, lru_cache
from pathlib import Path
from typing import IO

from ...engine.errors import MeshFlowError
from . import advice, locks, requirements
from .store import CONTENTS, Store

EXTENSION = __name__.rsplit(".", 3)[0]


class Status(Enum):
    READY = "The libraries are ready."
    ABSENT = "MeshFlow needs PyTorch and a few other libraries."
    INSTALLING = "MeshFlow's libraries are being installed."
    UNFINISHED = "The install of MeshFlow's libraries did not finish."
    OUTDATED = "This version of MeshFlow needs other libraries."
    DAMAGED = "MeshFlow's libraries are damaged."
    RESTART = "Restart Blender to use the new libraries."


BUTTONS = {Status.ABSENT: "Install", Status.OUTDATED: "Update", Status.READY: "Reinstall"}


@dataclass
class Process:
    """Python cannot unload a library, so a process keeps the install that it first used."""

    site: Path | None = None
    hold: IO[bytes] | None = None
    damaged_site: str = ""
    damage: str = ""
    is_installing: bool = False


process = Process()
_activating = threading.Lock()


@cache
def store() -> Store | None:
    """None unless this is an extension. The first call must be on the main thread."""
    if not EXTENSION.startswith("bl_ext."):
        return None
    import bpy

    # Blender's version too, as each has its own NumPy, and several may share a profile.
    name = "blender{}.{}-py{}.{}".format(*bpy.app.version[:2], *sys.version_info[:2])
    machine = sysconfig.get_platform().rpartition("-")[2]
    return Store(Path(bpy.utils.extension_path_user(EXTENSION), f"{name}-{sys.platform}-{machine}"))


def is_ready() -> bool:
    return status() is Status.READY


def status() -> Status:
    # Looks at the disk once a second at most, which still notices another Blender's install.
    return Status.INSTALLING if process.is_installing else _status(int(time.monotonic()))


def refresh() -> None:
    _status.cache_clear()


def button(current: Status) -> str:
    return f"{BUTTONS.get(current, 'Repair')} Libraries"


def activate() -> None:
    """Makes the libraries importable."""
    with _activating:
        refresh()
        if is_ready() and process.site is None and (home := store()):
            _use_install(home)
        if not is_ready():
            raise MeshFlowError(_what_to_do(status()))


def explain(error: BaseException) -> str:
    """Why a library would not load. If the fault is in our install, the panel offers a repair."""
    if store() is None and isinstance(error, ModuleNotFoundError):
        return _pip_advice([error.name or "a library"])
    if process.site is None:
        return advice.for_import(error, "Install MeshFlow's libraries in its preferences.")
    if foreign := advice.foreign_library(error, process.site):
        return foreign
    process.damaged_site = process.site.name
    process.damage = advice.for_import(error, f"Click {button(Status.DAMAGED)}.")
    refresh()
    return process.damage


@lru_cache(maxsize=1)
def _status(second: int) -> Status:
    home = store()
    receipt = home.receipt() if home else None
    if process.site is not None:
        if process.damaged_site != process.site.name:
            return Status.READY
        return Status.RESTART if receipt and receipt.site != process.site.name else Status.DAMAGED
    if receipt is None:
        if not requirements.missing():
            return Status.READY
        was_begun = home and (home.work.exists() or any(home.folder.glob("site-*")))
        return Status.UNFINISHED if was_begun else Status.ABSENT
    if receipt.site == process.damaged_site:
        return Status.DAMAGED
    return Status.READY if receipt.requirements == list(requirements.wanted()) else Status.OUTDATED


def _use_install(home: Store) -> None:
    if (receipt := home.receipt()) is None:
        return
    if name := home.damaged_file(receipt, on_read=None):
        process.damaged_site, process.damage = receipt.site, advice.for_lost_file(name)
        refresh()
        return
    site = home.folder / receipt.site
    process.site, process.hold = site, locks.hold(site / CONTENTS)
    # Last, so that Blender's packages and other add-ons' win. No .pth file is run.
    sys.path.append(str(site))
    importlib.invalidate_caches()
    home.sweep_if_idle()


def _what_to_do(current: Status) -> str:
    if store() is None:
        return _pip_advice(requirements.missing())
    if current in (Status.INSTALLING, Status.RESTART):
        return current.value
    return (
        f"{current.value} Click {button(current)} in the MeshFlow panel, "
        "or run: blender -b --online-mode --command meshflow install"
    )


def _pip_advice(names: list[str]) -> str:
    return f"MeshFlow needs {', '.join(names)}. Add what is missing to this Python with pip."
