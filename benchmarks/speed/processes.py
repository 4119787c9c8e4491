"""Runs each measurement in a new process.

This one stays small, as a child's peak memory starts from its parent's.
"""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryFile
from typing import NamedTuple, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

MESHFLOW = "-m", "meshflow_addon.engine"


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # The peak of the largest process


def isolated(
    function: Callable[Arguments, Result], *arguments: Arguments.args, **options: Arguments.kwargs
) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn"), _silence) as pool:
        return pool.submit(function, *arguments, **options).result()


def _silence() -> None:
    """Blender would print its reports among the tables."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def run_python(*arguments: object) -> Cost:
    """From its start to its exit."""
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    with TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read().decode(errors='replace')}")
    return Cost(seconds, peak_gigabytes(usage))


def middle(measure: Callable[[], Cost], repeats: int) -> Cost:
    return sorted(measure() for _ in range(repeats))[repeats // 2]


def peak_gigabytes(usage: resource.struct_rusage | None = None) -> float:
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak / 1e9 * (1 if sys.platform == "darwin" else 1024)
