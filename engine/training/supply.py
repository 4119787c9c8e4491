"""Keeps the latest examples that other processes have made, for batches to be drawn from."""

import multiprocessing
import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar
from unittest.mock import patch

import numpy as np

from ..errors import MeshFlowError
from ..triangles import Triangles

Example = TypeVar("Example")
# Yields examples in groups, each with its size: only examples of one size can share a batch.
Maker = Callable[[list[Triangles], np.random.Generator], Iterator[tuple[int, list[Example]]]]

FEWEST_MESHES = 100  # For each worker, before the library is shared out between them
PATIENCE = 300  # Seconds
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Supply(Generic[Example]):
    """If the workers fall behind, examples are used again. If they run ahead, they wait."""

    def __init__(
        self, make: Maker[Example], meshes: list[Triangles], workers: int, room: dict[int, int]
    ) -> None:
        """`room` is how many examples to keep of each size."""
        self.made = self.used = 0  # Each example counts as its size.
        self._room, self._kept = room, defaultdict[int, list[Example]](list)
        self._oldest = dict.fromkeys(room, 0)
        self._pipes: list[Any] = []
        context = multiprocessing.get_context("spawn")  # Forking is unsafe once CUDA has started.
        with patch.dict(os.environ, ONE_THREAD):
            for _ in range(workers):
                ours, theirs = context.Pipe()
                context.Process(target=_work, args=(theirs,), daemon=True).start()
                self._pipes.append(ours)
        self._receiver = threading.Thread(target=self._receive, args=(make, meshes), daemon=True)
        self._is_open = True
        self._receiver.start()

    def draw(self, size: int, count: int, rng: np.random.Generator) -> list[Example]:
        """Waits until there are that many."""
        kept, deadline = self._kept[size], time.monotonic() + PATIENCE
        while self._receiver.is_alive() and len(kept) < count and time.monotonic() < deadline:
            time.sleep(0.02)
        if not self._receiver.is_alive():
            raise MeshFlowError("A process that makes examples has stopped.")
        if len(kept) < count:
            raise MeshFlowError("No examples could be made from these meshes.")
        self.used += size * count
        return [kept[index] for index in rng.choice(len(kept), count, replace=False)]

    def has(self, size: int, count: int) -> bool:
        return len(self._kept[size]) >= count

    def close(self) -> None:
        self._is_open = False
        self._receiver.join()

    def _receive(self, make: Maker[Example], meshes: list[Triangles]) -> None:
        shards = max(1, min(len(self._pipes), len(meshes) // FEWEST_MESHES))
        lead = sum(size * count for size, count in self._room.items())
        with suppress(EOFError, ConnectionError):
            for index, pipe in enumerate(self._pipes):
                pipe.send((make, meshes[index % shards :: shards]))
            while self._is_open:
                if self.made > self.used + lead:
                    time.sleep(0.02)
                    continue
                ready: list[Any] = wait(self._pipes, 0.1)
                for pipe in ready:
                    self._keep(*pipe.recv())
        for pipe in self._pipes:
            pipe.close()

    def _keep(self, size: int, examples: list[Example]) -> None:
        kept = self._kept[size]
        self.made += size * len(examples)
        for example in examples:
            if len(kept) < self._room[size]:
                kept.append(example)
            else:
                kept[self._oldest[size]] = example
                self._oldest[size] = (self._oldest[size] + 1) % len(kept)


def _work(pipe: Connection) -> None:
    """Ends when the pipe closes, so that a killed run leaves no process behind."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(EOFError, ConnectionError):
        make, meshes = pipe.recv()
        for group in make(meshes, np.random.default_rng()):
            pipe.send(group)
