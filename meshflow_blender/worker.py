"""One thread for slow work. Nothing that it runs may touch bpy."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from ..engine.progress import Progress

Work = Callable[[Progress], Any]

# With one thread, new work waits for any that was cancelled and has yet to notice.
_thread = ThreadPoolExecutor(1, "MeshFlow")
_last: Future[Any] | None = None
current: "Task | None" = None


class Cancelled(Exception):
    """Raised from a progress report, to unwind work that nobody waits for."""


class Task:
    def __init__(self, work: Work) -> None:
        self.done, self.stage, self.is_cancelled = 0.0, "Starting", False
        self.future = _submit(lambda: work(self._report))

    def _report(self, done: float, stage: str) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.done, self.stage = done, stage


def start(work: Work) -> Task:
    global current
    current = Task(work)
    return current


def stop() -> None:
    """Returns at once. The work ends at its next progress report."""
    global current
    if current is not None:
        current.is_cancelled = True
    current = None


def join() -> None:
    """A thread that is still inside torch when Python ends aborts the process."""
    stop()
    if _last is not None:
        wait([_last])


def when_idle(action: Callable[[], None]) -> None:
    if _last is None or _last.done():
        action()
    else:
        _submit(action)


def _submit(action: Callable[[], Any]) -> Future[Any]:
    global _last
    future = _thread.submit(action)
    _last = _thread.submit(lambda: None)  # Unlike `future`, this keeps no scan in memory.
    return future
