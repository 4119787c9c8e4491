"""One install as Blender asks for it: blocking, or on a thread that the panel watches."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...engine.errors import MeshFlowError, first_line
from ...engine.hub import format_size
from ...engine.progress import Progress
from . import builds, state

if TYPE_CHECKING:
    from .installer import Installer

OFFLINE = (
    "Online access is off. Turn on Allow Online Access in Preferences > System, "
    "or start Blender with --online-mode."
)
computer = cache(builds.this_computer)


class Cancelled(Exception):
    pass


@dataclass(frozen=True)
class Request:
    variant: str
    wheels: Path | None
    is_online: bool
    reinstall: bool = False

    def installer(self, progress: Progress) -> "Installer":
        from .installer import Installer  # Slow to import, and seldom needed.

        if (store := state.store()) is None:
            raise MeshFlowError("MeshFlow is not an extension here. Use pip to add its libraries.")
        if self.wheels is None and not self.is_online:
            raise MeshFlowError(OFFLINE)
        if self.wheels and not any(self.wheels.glob("*.whl")):
            raise MeshFlowError(f"{str(self.wheels)!r} is not a folder that holds .whl files.")
        source = self.wheels.resolve() if self.wheels else None
        return Installer(store, builds.choose(self.variant, computer()), source, progress)

    def install(self, progress: Progress) -> None:
        installer = self.installer(progress)
        # Named before waiting for the lock, so that another Blender's fresh install is kept.
        present = installer.store.receipt()
        replace = present.site if present and self.reinstall else state.process.damaged_site
        try:
            installer.install(replace)
        finally:
            state.refresh()


def describe(build: builds.Build, has_wheels: bool) -> str:
    download = "" if has_wheels else f"{format_size(build.download)} to download, and "
    return f"For {build.title}: about {download}{format_size(build.installed)} on disk."


class Job:
    """The thread never touches bpy."""

    def __init__(self, work: Callable[[Progress], None]) -> None:
        self.done, self.stage, self.error = 0.0, "Starting", ""
        self.cancelled = threading.Event()
        self.thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        state.process.is_installing = True
        self.thread.start()

    def _run(self, work: Callable[[Progress], None]) -> None:
        try:
            work(self._report)
        except Cancelled:
            pass
        except MeshFlowError as error:
            self.error = str(error)
        except Exception as error:
            self.error = f"The install failed unexpectedly ({first_line(error)})."
            raise  # For the traceback in the console
        finally:
            state.process.is_installing = False

    def _report(self, done: float, stage: str) -> None:
        if self.cancelled.is_set():
            raise Cancelled
        self.done, self.stage = done, stage
