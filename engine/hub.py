"""The models that can be downloaded from Hugging Face, and where they are kept.

Imports no libraries until a download starts, so that a panel or `--help` can read it for free.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .errors import MeshFlowError
from .progress import Progress, ignore_progress


@dataclass(frozen=True)
class Entry:
    title: str
    licence: str
    is_commercial: bool  # Whether the licence allows commercial use
    size: int  # In bytes, roughly
    repository: str
    is_gated: bool
    files: tuple[str, ...]  # Paths in the repository, the config first

    @property
    def page(self) -> str:
        return f"https://huggingface.co/{self.repository}"

    def is_in(self, folder: Path) -> bool:
        return all((folder / Path(file).name).is_file() for file in self.files)


def _bundle(title: str, subfolder: str) -> Entry:
    return Entry(
        title,
        licence="FAIR Noncommercial Research License",
        is_commercial=False,
        size=4_500_000_000,
        repository="facebook/meshflow",
        is_gated=True,
        files=(f"{subfolder}/config.yaml", f"{subfolder}/model.pth"),
    )


ENTRIES = {
    "meshflow": _bundle("Meta's MeshFlow", "meshflow"),
    "meshflow-vertex-control": _bundle(
        "Meta's MeshFlow with vertex control", "meshflow_w_num_verts_control"
    ),
    "dinov3": Entry(
        "DINOv3 ViT-L/16",
        licence="DINOv3 License",
        is_commercial=True,
        size=1_200_000_000,
        repository="facebook/dinov3-vitl16-pretrain-lvd1689m",
        is_gated=True,
        files=("config.json", "model.safetensors"),
    ),
    "dinov2": Entry(
        "DINOv2 ViT-S/14",
        licence="Apache-2.0",
        is_commercial=True,
        size=88_000_000,
        repository="facebook/dinov2-small",
        is_gated=False,
        files=("config.json", "model.safetensors"),
    ),
}


def download(
    name: str, folder: str | os.PathLike[str] | None = None, progress: Progress = ignore_progress
) -> Path:
    """Fetches what `folder` lacks of a model, and returns the folder.

    After any interruption, an exception from `progress` included, another call carries on.
    """
    entry = _entry(name)
    from .transfer.folder import fill_folder

    destination = default_folder(name) if folder is None else Path(folder).expanduser().absolute()
    fill_folder(destination, entry, may_replace=folder is None, progress=progress)
    return destination


def local_folder(name: str) -> Path:
    """Where a model is after a default download, by MeshFlow or by Hugging Face's own tools."""
    entry = _entry(name)
    with suppress(OSError, ValueError):  # What cannot be read is not there.
        if entry.is_in(folder := default_folder(name)):
            return folder
        if entry.is_in(folder := _folder_in_hub_cache(entry)):
            return folder
    raise MeshFlowError(
        f"{entry.title} has not been downloaded. "
        f"Get it with `meshflow download {name}` (about {format_size(entry.size)})."
    )


def default_folder(name: str) -> Path:
    return _setting("MESHFLOW_MODELS", _cache() / "meshflow") / name


def format_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _entry(name: str) -> Entry:
    if name not in ENTRIES:
        raise MeshFlowError(f"Unknown model {name!r}. Use one of {', '.join(ENTRIES)}.")
    return ENTRIES[name]


def _folder_in_hub_cache(entry: Entry) -> Path:
    cache = _setting("HF_HUB_CACHE", _setting("HF_HOME", _cache() / "huggingface") / "hub")
    repository = cache / f"models--{entry.repository.replace('/', '--')}"
    commit = (repository / "refs" / "main").read_text().strip()
    return (repository / "snapshots" / commit / entry.files[0]).parent


def _cache() -> Path:
    return _setting("XDG_CACHE_HOME", Path.home() / ".cache")


def _setting(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
