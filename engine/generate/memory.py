"""Gives GPU memory back, on request and after it has run out."""

import gc
from collections.abc import Callable
from typing import TypeVar

import torch

from ..errors import MeshFlowError
from .paper.model import PaperModel
from .paper.replay import Replay
from .proposal import Model

# CUDA's libraries and Apple's backend raise a plain RuntimeError.
SIGNS = ("out of memory", "_alloc_failed", "_allocation_failed")
FULL = (
    "The GPU has too little free memory. Close other programs that use it and try again, "
    "ask for fewer vertices, or use the CPU."
)

Result = TypeVar("Result")


def explaining_full_memory(work: Callable[[], Result], model: Model | None = None) -> Result:
    try:
        return work()
    except RuntimeError as error:
        is_full = any(sign in str(error).lower() for sign in SIGNS)
        if not is_full and not isinstance(error, torch.OutOfMemoryError):
            raise
    # Only out here is the traceback gone, and with it the tensors that its frames held.
    release_memory(model)
    raise MeshFlowError(FULL)


def release_memory(model: Model | None) -> None:
    """Weights stay, and so does whatever a generation that is under way is using."""
    if isinstance(model, PaperModel) and (sampler := model.sampler).lock.acquire(blocking=False):
        try:
            sampler.prepared = None
            if isinstance(replay := sampler.step, Replay):
                torch.cuda.synchronize(replay.device)  # A graph must not go while it is running.
                replay.recording, replay.latest = None, ()
        finally:
            sampler.lock.release()
    gc.collect()
    if torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if torch.backends.mps.is_available():
        torch.mps.empty_cache()
