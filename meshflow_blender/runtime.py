"""Keeps one engine loaded between generations. Needs no bpy, so the worker may call it."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..engine import MeshFlowError
from ..engine.collector import lasting_objects
from . import libraries

if TYPE_CHECKING:
    from ..engine import Engine


class Setup(NamedTuple):
    folder: Path
    device: str
    dino: Path | None


_loaded: dict[Setup, "Engine"] = {}


def engine_for(setup: Setup) -> "Engine":
    if setup not in _loaded:
        release()  # First, as a GPU may not hold two.
        with lasting_objects():
            try:
                from ..engine import Engine
            except (ImportError, OSError) as error:
                raise MeshFlowError(libraries.explain(error)) from error
            _loaded[setup] = Engine.load(setup.folder, setup.device, dino=setup.dino)
    return _loaded[setup]


def holds_gpu_memory() -> bool:
    return any(not engine.device.startswith("CPU") for engine in list(_loaded.values()))


def is_loaded() -> bool:
    return bool(_loaded)


def release() -> None:
    was_on_gpu = holds_gpu_memory()
    _loaded.clear()
    gc.unfreeze()
    if was_on_gpu:
        from ..engine.generate.memory import release_memory

        release_memory(None)
