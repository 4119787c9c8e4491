"""This process's place among those that torchrun started."""

import os
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from ..errors import MeshFlowError

LONGEST_WAIT = timedelta(days=20)


@dataclass(frozen=True)
class Rank:
    number: int = 0
    count: int = 1
    local: int | None = None  # Its number on this machine

    @classmethod
    def from_environment(cls) -> Self:
        if "WORLD_SIZE" not in os.environ:
            return cls()
        number, count = os.environ.get("RANK", "0"), os.environ["WORLD_SIZE"]
        local = os.environ.get("LOCAL_RANK", "0")
        if not all(map(str.isdecimal, (number, count, local))) or int(number) >= int(count):
            raise MeshFlowError(
                f"RANK={number!r}, WORLD_SIZE={count!r} and LOCAL_RANK={local!r} "
                "must be whole numbers, with RANK below WORLD_SIZE."
            )
        return cls(int(number), int(count), int(local))

    def device(self, asked: str) -> str:
        """Ranks take the machine's GPUs in turn, unless one is named."""
        if self.local is None or asked.lower() not in ("auto", "cuda"):
            return asked
        import torch

        if not torch.cuda.is_available():
            return asked
        index = self.local % torch.cuda.device_count()
        torch.cuda.set_device(index)  # Or every rank would also take memory on the first GPU.
        return f"cuda:{index}"

    def wait_for_others(self) -> None:
        """torchrun stops every rank as soon as one exits with an error."""
        if self.count == 1 or os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True":
            return
        from torch.distributed.rendezvous import rendezvous

        store, _, _ = next(rendezvous("env://"))
        prefix = f"meshflow/{os.environ.get('TORCHELASTIC_RESTART_COUNT', '0')}"
        # Counted in rounds, as a script may run several batches.
        arrival = store.add(f"{prefix}/arrived", 1)
        key = f"{prefix}/round {(arrival - 1) // self.count}"
        if arrival % self.count == 0:
            store.set(key, "over")
        store.wait([key], LONGEST_WAIT)
