"""How many files a machine should mesh at once."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

GB = 1 << 30
MOST_JOBS = 16
FILES_PER_JOB = 4  # With fewer, a process would cost more to start than it saves.
HOST_MEMORY, GPU_MEMORY = 1 * GB, 2 * GB  # Allowed for each job, beside its weights and input
UNKNOWN_MEMORY = 8 * GB


def usual_jobs(inputs: Sequence[Path], model: Path) -> int:
    """One for each core, as far as half of the memory allows."""
    needed = HOST_MEMORY + 2 * _largest(model.glob("model.*")) + 4 * _largest(inputs)
    return max(1, min(cores(), MOST_JOBS, len(inputs) // FILES_PER_JOB, _memory() // 2 // needed))


def jobs_that_fit(device: str, model: Path) -> int:
    """On the device, for a process that has already loaded the model there."""
    import torch

    from ..generate.device import choose_device

    if (place := choose_device(device)).type != "cuda":
        return MOST_JOBS
    free = torch.cuda.mem_get_info(place)[0] - GPU_MEMORY
    return 1 + max(0, free) // (GPU_MEMORY + _largest(model.glob("model.*")))


def cores() -> int:
    """Those that this process may use. OMP_NUM_THREADS, which torchrun sets, limits them."""
    allowed = getattr(os, "sched_getaffinity", None)
    count = len(allowed(0)) if allowed else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(count, int(asked) or count) if asked.isdecimal() else count


def _memory() -> int:
    if not hasattr(os, "sysconf"):
        return UNKNOWN_MEMORY
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # A container may be allowed less.
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def _largest(files: Iterable[Path]) -> int:
    sizes = [0]
    for path in files:
        with suppress(OSError):  # It is reported when it is read.
            sizes.append(path.stat().st_size)
    return max(sizes)
