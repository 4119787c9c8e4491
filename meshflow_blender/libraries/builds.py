"""Which build of PyTorch suits this computer, where it comes from, and roughly how large it is."""

import os
import platform
import subprocess
import sys
from dataclasses import dataclass

from ...engine.errors import MeshFlowError
from .processes import NO_WINDOW

VARIANTS = ("AUTO", "CPU", "CUDA")
TESTED_TORCH = "<2.14"  # Narrows pyproject.toml's range, so that a new release breaks no install.
PYTORCH_INDEX = "https://download.pytorch.org/whl"
MB = 10**6


@dataclass(frozen=True)
class Build:
    name: str
    title: str
    is_on_pypi: bool
    download: int  # Bytes, with the other libraries
    installed: int

    @property
    def index(self) -> str | None:
        """Where torch itself comes from. None leaves that to pip's own settings."""
        usual = None if self.is_on_pypi else f"{PYTORCH_INDEX}/{self.name}"
        return os.environ.get("MESHFLOW_TORCH_INDEX") or usual


@dataclass(frozen=True)
class Card:
    driver: int
    capability: float


@dataclass(frozen=True)
class Computer:
    system: str
    is_arm: bool
    card: Card | None  # The most capable NVIDIA GPU


def this_computer() -> Computer:
    """Can take seconds, while a sleeping GPU wakes."""
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    return Computer(sys.platform, is_arm, _find_card())


def choose(variant: str, computer: Computer) -> Build:
    if computer.system == "darwin":
        if not computer.is_arm:
            raise MeshFlowError("PyTorch needs a Mac with Apple silicon, and Blender built for it.")
        if variant == "CUDA":
            raise MeshFlowError("Macs have no CUDA. Choose Automatic, which uses the Apple GPU.")
        return Build("apple", "Apple silicon", True, 200 * MB, 700 * MB)
    is_linux = computer.system == "linux"
    cuda = _cuda_for(computer.card) if computer.card else None
    if variant == "CPU" or (variant == "AUTO" and cuda is None):
        return Build("cpu", "the CPU", not (is_linux or computer.is_arm), 260 * MB, 800 * MB)
    if computer.card and cuda is None:
        raise MeshFlowError(f"{why_not_cuda(computer)} Choose CPU instead.")
    cuda = cuda or "cu130"  # Asked for with no card, as when wheels are saved for other machines.
    return Build(cuda, "NVIDIA GPUs", is_linux and cuda == "cu130", 2600 * MB, 4200 * MB)


def why_not_cuda(computer: Computer) -> str:
    """Empty unless there is an NVIDIA card that cannot be used."""
    if computer.card is None or _cuda_for(computer.card):
        return ""
    if computer.card.capability < 5:
        return "Your NVIDIA card is too old for PyTorch."
    return "Your NVIDIA driver needs an update before PyTorch can use the card."


def _cuda_for(card: Card) -> str | None:
    if card.driver >= 580 and card.capability >= 7.5:
        return "cu130"
    if card.capability >= 10:
        return "cu128" if card.driver >= 570 else None
    return "cu126" if card.driver >= 528 and card.capability >= 5 else None


def _find_card() -> Card | None:
    command = ["nvidia-smi", "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    try:
        output = subprocess.check_output(
            command, text=True, timeout=10, stderr=subprocess.DEVNULL, creationflags=NO_WINDOW
        )
        rows = (line.split(",") for line in output.strip().splitlines())
        cards = [Card(int(driver.split(".")[0]), float(level)) for driver, level in rows]
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return max(cards, key=lambda card: card.capability, default=None)
