"""What every section is given, and what it asks to have timed."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import inputs
from .processes import isolated


class Case(NamedTuple):
    path: Path  # A file, or a folder for a batch
    vertices: int = 500
    quads: bool = False
    mirror: str | None = None

    @property
    def files(self) -> list[Path]:
        return sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]


@dataclass(frozen=True)
class Bench:
    scratch: Path
    output: Path
    device: str
    seed: int
    scans: Path | None
    dense: Path | None
    files: list[Path]
    quick: bool

    @property
    def is_cuda(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def repeats(self) -> int:
        return 1 if self.quick else 3

    def input(self, write: Callable[[Path, int, int], None], size: int, suffix: str = "") -> Path:
        """Made once, by a function in `inputs`."""
        path = self.scratch / f"{write.__name__}-{size}{suffix}"
        if not path.exists():
            isolated(write, path, size, self.seed)
        return path

    def scan(self, points: int = inputs.SCAN_POINTS) -> Path:
        return self.input(inputs.write_scan, points, ".ply")
