"""The engine: a loaded model, and the way to ask it for a mesh."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from .generate.card import Card, find_folder, read_card
from .generate.device import choose_device, choose_precision, describe
from .generate.folder import load_model
from .generate.memory import explaining_full_memory, release_memory
from .generate.proposal import Model
from .levels import fitted_levels, paper_levels
from .lifting import Folder, Lifter
from .limits import UP_AXES, check_choice, check_levels, check_request
from .mesh import Mesh
from .progress import Progress, ignore_progress, part_of
from .reconstruction import Reconstruction, reconstruct
from .request import Request, Source
from .shape import Shape

if TYPE_CHECKING:
    from .files.picture import PictureSource


class Engine:
    """A loaded model. Keep it for many generations."""

    def __init__(
        self, model: Model, device: str, card: Card | None = None, lifter: Lifter | None = None
    ) -> None:
        self.model = model
        self.device = device  # For people to read, such as "CPU (fp32)".
        self.card = card  # The name and licence of a model that came from a folder
        self.lifter = lifter or Lifter(choose_device("cpu"))

    @classmethod
    def load(
        cls,
        folder: Folder = None,
        device: str = "auto",
        image_model: Folder = None,
        dino: Folder = None,
    ) -> Self:
        """Loads a model folder, a published bundle or a download by name; by default, our own.

        `image_model` and `dino` are the folders to read when the first picture comes.
        """
        place = choose_device(str(device))
        precision, path = choose_precision(place), find_folder(folder)
        model = explaining_full_memory(lambda: load_model(path, place, precision))
        lifter = Lifter(place, image_model, dino)
        return cls(model, describe(place, precision), read_card(path), lifter)

    def generate(
        self,
        source: Source,
        *,
        normals: ArrayLike | None = None,
        vertices: int | None = None,
        seed: int = 0,
        close_holes: bool = False,
        quads: bool = False,
        mirror: str | None = None,
        image: "PictureSource | None" = None,
        up: str = "z",
        recovery: str = "fitted",
        progress: Progress = ignore_progress,
    ) -> Mesh:
        """A mesh of at most `vertices` vertices, from a Shape, a Picture or (n, 3) points.

        With recovery="paper" it is the network's own mesh: `vertices` is then only a request.
        """
        request = Request(normals, seed, close_holes, quads, mirror, image, up, recovery)
        check_request(vertices, seed)
        budget = None if vertices is None else int(vertices)
        return self._run(source, [budget], request, progress)[0]

    def generate_levels(
        self,
        source: Source,
        vertices: Iterable[int],
        *,
        normals: ArrayLike | None = None,
        seed: int = 0,
        close_holes: bool = False,
        quads: bool = False,
        mirror: str | None = None,
        image: "PictureSource | None" = None,
        up: str = "z",
        recovery: str = "fitted",
        progress: Progress = ignore_progress,
    ) -> list[Mesh]:
        """One mesh for each budget, in their order. The finest is the one that `generate` gives."""
        request = Request(normals, seed, close_holes, quads, mirror, image, up, recovery)
        budgets = check_levels(vertices)
        falling = sorted(set(budgets), reverse=True)
        meshes = self._run(source, falling, request, progress)
        return [meshes[falling.index(budget)] for budget in budgets]

    def reconstruct(self, mesh: Shape, *, up: str = "z") -> Reconstruction:
        """Encodes and decodes a low-poly mesh, to see how much of it the model's VAE keeps."""
        check_choice("up", up, UP_AXES)
        shape, rng = mesh if isinstance(mesh, Shape) else Shape(mesh), np.random.default_rng(0)
        return explaining_full_memory(lambda: reconstruct(self.model, shape, up, rng), self.model)

    def release(self) -> None:
        """Gives back the GPU memory that is kept for speed. The weights stay loaded."""
        release_memory(self.model)

    def _run(
        self, source: Source, budgets: Sequence[int | None], request: Request, progress: Progress
    ) -> list[Mesh]:
        def work() -> list[Mesh]:
            job = request.job(source, self.model, self.lifter, progress)
            report = part_of(progress, 0, 0.99)
            if request.recovery == "paper":
                return paper_levels(job, budgets, report)
            return fitted_levels(job, budgets, request.mirror, report)

        meshes = explaining_full_memory(work, self.model)
        progress(1, "Done")
        return meshes
