"""A child process that calls the engine's functions for its parent.

multiprocessing will not do: it runs the caller's script again, which need not expect that, and
it cannot import a Blender extension.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

from ..errors import MeshFlowError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

ENGINE = __name__.rsplit(".", 2)[0]
HERE = Path(__file__).absolute().parent
THREAD_SETTINGS = "OMP", "OPENBLAS", "MKL"


class Child:
    """Starts at once, and again after a crash. One thread at a time may call it."""

    def __init__(self, threads: int) -> None:
        self._environment = os.environ | {f"{n}_NUM_THREADS": str(threads) for n in THREAD_SETTINGS}
        self._lock, self._is_stopped = threading.Lock(), False
        self._process = self._start()

    def call(
        self,
        function: Callable[Arguments, Result],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Result:
        """Whatever goes wrong over there is a MeshFlowError here."""
        with self._lock:
            if self._process.returncode is not None and not self._is_stopped:
                self._process = self._start()
        process = self._process
        assert process.stdin and process.stdout
        try:
            pickle.dump((function, arguments, options), process.stdin)
            process.stdin.flush()
            result, failure = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            _end(process)
            failure = (
                f"Its process died, with status {process.returncode}. "
                "If memory ran out, try fewer --jobs."
            )
        if failure is not None:
            raise MeshFlowError(failure)
        return result

    def stop(self) -> None:
        """Any thread may, and a call that is under way fails."""
        with self._lock:
            self._is_stopped = True
            _end(self._process)

    def _start(self) -> "subprocess.Popen[bytes]":
        script = str(HERE / "child_main.py")
        return subprocess.Popen(
            [sys.executable, "-P", script, ENGINE, str(HERE.parents[1]), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._environment,
        )


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError), process:  # Closes the pipes, and waits.
        pass
