"""The settings that decide an input's outputs, and the making of them."""

import hashlib
import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import MeshFlowError
from ..files.axes import usual_up
from ..generate.card import BUNDLED, find_folder
from ..picture import Picture
from ..progress import Progress
from ..shape import Shape
from .extras import Extras, Made
from .stamps import model_identity, stamp

if TYPE_CHECKING:
    from ..pipeline import Engine


@dataclass(frozen=True)
class Recipe:
    suffix: str = ".glb"
    vertices: int | None = None
    levels: tuple[int, ...] = ()  # Budgets, the finest first
    seed: int = 0
    close_holes: bool = False
    quads: bool = False
    mirror: str | None = None
    recovery: str = "fitted"
    up: str | None = None
    image: Path | None = None
    model: str | None = None
    image_model: Path | None = None
    dino: Path | None = None

    @property
    def mesh_endings(self) -> list[str]:
        marks = [f"_LOD{level}" for level in range(len(self.levels))] or [""]
        return [mark + self.suffix for mark in marks]

    def describe(self, extras: Extras) -> dict[str, Any]:
        settings = asdict(self) | dict(extras.settings) | {"extras": extras.endings}
        return json.loads(json.dumps(settings, default=str))

    def digest(self, extras: Extras) -> str:
        """Files count by what they hold, and not by where they are."""
        lifter = self.image_model or BUNDLED / "image"  # It has networks in subfolders too.
        files = {
            "image": self.image and stamp(self.image).digest,
            "model": model_identity(find_folder(self.model)),
            "image_model": [model_identity(path) for path in (lifter, *sorted(lifter.glob("*/")))],
            "dino": self.dino and model_identity(self.dino),
        }
        text = json.dumps(self.describe(extras) | files, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def make(
        self, engine: "Engine", path: Path, source: Shape | Picture, name: str, progress: Progress
    ) -> Made:
        """`name` is the outputs' file name, without an ending."""
        up = "z" if isinstance(source, Picture) else self.up or usual_up(path)
        request: dict[str, Any] = {
            "seed": self.seed,
            "close_holes": self.close_holes,
            "quads": self.quads,
            "mirror": self.mirror,
            "recovery": self.recovery,
            "image": self.image,
            "up": up,
            "progress": progress,
        }
        start = time.perf_counter()
        if self.levels:
            meshes = engine.generate_levels(source, vertices=list(self.levels), **request)
        else:
            meshes = [engine.generate(source, vertices=self.vertices, **request)]
        names = [name + ending.removesuffix(self.suffix) for ending in self.mesh_endings]
        return Made(path, up, meshes, names, time.perf_counter() - start, engine.device)

    def write(self, made: Made, name: str, extras: Extras, folder: Path) -> None:
        for mesh, ending in zip(made.meshes, self.mesh_endings, strict=True):
            mesh.save(folder / (name + ending))
        write_extras(made, name, extras, folder)


def write_extras(made: Made, name: str, extras: Extras, folder: Path) -> None:
    paths = {ending: folder / (name + ending) for ending in extras.endings}
    if paths and extras.write is not None:
        extras.write(made, paths)
    if missing := [path.name for path in paths.values() if not path.is_file()]:
        raise MeshFlowError(f"{missing[0]!r} was not written.")
