"""Two ways to mesh a list of files, with the same results in the same order. Neither writes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple, TypeVar

from ..generate.card import Card, find_folder
from ..picture import Picture
from ..progress import Progress, ignore_progress
from ..shape import Shape
from .child import Child
from .extras import Made
from .jobs import cores, jobs_that_fit, usual_jobs
from .loader import Loader
from .sources import Stamps, read_stamped

LEAD = 8  # Files for each job that may be finished while an earlier one is not

Result = TypeVar("Result")
Outcome = Callable[[], tuple[Made, Stamps]]  # Gives a file's result, or raises its error.


class Task(NamedTuple):
    path: Path
    name: str  # Of its outputs, without an ending


class Mesher(NamedTuple):
    card: Card | None
    outcomes: Iterator[Outcome]


@contextmanager
def start_meshing(
    tasks: Sequence[Task], loader: Loader, jobs: int | None, progress: Progress
) -> Iterator[Mesher]:
    """The model has loaded on entry, and nothing is left running on exit."""
    model = find_folder(loader.recipe.model)
    count = min(jobs or usual_jobs([task.path for task in tasks], model), len(tasks))
    with ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(count))
        if count == 1:
            yield _in_turn(tasks, loader, threads, progress)
            return
        children = []
        for _ in range(count):
            children.append(Child(threads=max(1, cores() // count)))
            stack.callback(children[-1].stop)
        card, room = children[0].call(_open, loader)
        while jobs is None and len(children) > room:
            children.pop().stop()
        yield Mesher(card, _side_by_side(tasks, loader, threads, children))


def _in_turn(
    tasks: Sequence[Task], loader: Loader, thread: ThreadPoolExecutor, progress: Progress
) -> Mesher:
    """Each file is read while the one before it is meshed."""
    engine = loader.load()

    def make(task: Task, reading: Future[tuple[Shape | Picture, Stamps]]) -> tuple[Made, Stamps]:
        source, stamps = reading.result()
        return loader.recipe.make(engine, task.path, source, task.name, progress), stamps

    readings = _ahead((thread.submit(read_stamped, task.path) for task in tasks), 1)
    return Mesher(engine.card, map(partial(partial, make), tasks, readings))


def _side_by_side(
    tasks: Sequence[Task], loader: Loader, threads: ThreadPoolExecutor, children: list[Child]
) -> Iterator[Outcome]:
    """In processes, as threads would wait for Python's lock. Each has a model of its own."""
    idle: SimpleQueue[Child] = SimpleQueue()
    for child in children:
        idle.put(child)

    def make(task: Task) -> tuple[Made, Stamps]:
        child = idle.get()
        try:
            return child.call(_make, loader, task)
        finally:
            idle.put(child)

    for making in _ahead((threads.submit(make, task) for task in tasks), LEAD * len(children)):
        yield making.result


def _ahead(futures: Iterable[Future[Result]], lead: int) -> Iterator[Future[Result]]:
    """Draws `lead` more than it has given, which starts them."""
    started: deque[Future[Result]] = deque()
    for future in futures:
        started.append(future)
        if len(started) > lead:
            yield started.popleft()
    while started:
        yield started.popleft()


# These run in the children.
_engine = cache(Loader.load)


def _open(loader: Loader) -> tuple[Card | None, int]:
    card = _engine(loader).card
    return card, jobs_that_fit(loader.rank.device(loader.device), find_folder(loader.recipe.model))


def _make(loader: Loader, task: Task) -> tuple[Made, Stamps]:
    source, stamps = read_stamped(task.path)
    made = loader.recipe.make(_engine(loader), task.path, source, task.name, ignore_progress)
    return made, stamps
