"""Where, and for how long, one training run goes: alone, or as one rank under torchrun."""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, distributed

from ..errors import MeshFlowError
from ..generate.device import choose_device


@dataclass(frozen=True)
class Run:
    folder: Path
    seconds: float  # In all, with start-up, and with earlier sittings if it is resumed
    device: torch.device
    rank: int
    ranks: int
    cores: int  # This rank's share
    began: float

    @classmethod
    def start(cls, folder: Path, minutes: float, device_name: str = "auto") -> Self:
        if not 0 < minutes < 1e6:
            raise MeshFlowError(f"minutes must be above 0, not {minutes!r}.")
        began, device = time.monotonic(), choose_device(device_name)
        rank, ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        if device.type == "cuda":
            if ranks > 1:
                device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
            torch.cuda.set_device(device)
        if ranks > 1:
            distributed.init_process_group(
                "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
            )
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        cores = max(1, cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
        return cls(folder, 60 * minutes, device, rank, ranks, cores, began)

    def report(self, message: str) -> None:
        if self.rank == 0:
            print(message, file=sys.stderr, flush=True)

    def agree(self, value: float) -> float:
        """The first rank's value, so that all take the same turns."""
        shared = torch.tensor(value, dtype=torch.float64)
        self.share([shared])
        return shared.item()

    def share(self, tensors: list[Tensor]) -> None:
        """Gives every rank the first one's values."""
        if self.ranks > 1:
            for tensor in tensors:
                distributed.broadcast(tensor, 0)

    def average(self, tensors: list[Tensor]) -> None:
        """Replaces each by its mean over the ranks, in one exchange."""
        if self.ranks > 1:
            joined = torch.cat([tensor.flatten() for tensor in tensors]) / self.ranks
            distributed.all_reduce(joined)
            for tensor, mean in zip(
                tensors, joined.split([t.numel() for t in tensors]), strict=True
            ):
                tensor.copy_(mean.view_as(tensor))

    def end(self) -> None:
        if self.ranks > 1:
            distributed.barrier()
            distributed.destroy_process_group()
