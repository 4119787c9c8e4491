"""The script that a Child runs: child_main.py ENGINE_PACKAGE ITS_PARENT_FOLDER IMPORT_PATH..."""

import os
import pickle
import signal
import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType


def serve(engine: str, folder: str, *path: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops us.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get among the answers.
    sys.path[:] = path
    _stand_in_for_parents(engine, folder)
    explain = import_module(f"{engine}.errors").explain
    # The first call would meet the same error, and report it.
    with import_module(f"{engine}.collector").lasting_objects(), suppress(Exception):
        import_module(f"{engine}.pipeline")
    with suppress(EOFError, OSError):  # The parent has gone.
        while True:
            function, arguments, options = pickle.load(sys.stdin.buffer)
            try:
                answer = pickle.dumps((function(*arguments, **options), None))
            except Exception as error:
                answer = pickle.dumps((None, explain(error)))
            answers.write(answer)
            answers.flush()
    os._exit(0)  # Without trying to flush a broken pipe again


def _stand_in_for_parents(package: str, folder: str) -> None:
    """Pickles name their modules, and those above an extension exist only inside Blender."""
    while package := package.rpartition(".")[0]:
        sys.modules[package] = ModuleType(package)
        sys.modules[package].__path__ = [folder]


if __name__ == "__main__":
    serve(*sys.argv[1:])
