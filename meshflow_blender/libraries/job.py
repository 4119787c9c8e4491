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
from ..worker import Cancelled
from . import builds, requirements, state

if TYPE_CHECKING:
    from .installer import Installer

computer = cache(builds.this_computer)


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
        source = self.wheels.resolve() if self.wheels else None
        return Installer(store, self.build(), source, progress, self.is_online)

    def build(self) -> builds.Build:
        if self.wheels is None:
            return builds.choose(self.variant, computer())
        if not (size := sum(path.stat().st_size for path in self.wheels.glob("*.whl"))):
            raise MeshFlowError(f"{str(self.wheels)!r} is not a folder that holds .whl files.")
        return builds.Build("wheels", "a folder of wheels", True, size, size)

    def describe(self) -> str:
        if self.wheels:
            return "From a folder of wheels, with no download."
        build = self.build()
        return (
            f"For {build.title}: about {format_size(build.download)} to download, "
            f"and {format_size(build.installed)} on disk."
        )

    def _is_needless(self) -> bool:
        """True if the libraries came some other way, and no particular build is asked for."""
        store = state.store()
        is_plain = not self.reinstall and self.variant == "AUTO"
        return is_plain and not (store and store.receipt()) and not requirements.missing()

    def install(self, progress: Progress) -> None:
        if self._is_needless():
            return
        installer = self.installer(progress)
        # Named before waiting for the lock, so that another Blender's fresh install is kept.
        replace = state.process.damaged_site
        if present := installer.store.receipt():
            is_chosen = self.variant != "AUTO" and self.wheels is None
            if self.reinstall or (is_chosen and present.build != installer.build.name):
                replace = present.site
        try:
            installer.install(replace)
        finally:
            state.refresh()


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
