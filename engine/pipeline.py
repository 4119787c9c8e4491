"""The engine: a loaded model, and the way to ask it for a mesh."""

import os
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from .attempts import Job
from .finish.orient import orient_outward
from .generate.card import Card, find_folder, read_card
from .generate.device import choose_device, choose_precision, describe, explaining_full_memory
from .generate.folder import load_model
from .generate.proposal import Hints, Model
from .geometry import vertices_of
from .limits import UP_AXES, check_choice, check_recovery, check_request
from .mesh import Mesh
from .progress import Progress, ignore_progress, part_of
from .reconstruction import Reconstruction, reconstruct
from .shape import Shape

if TYPE_CHECKING:
    from .files.picture import PictureSource

POINTS_PER_VERTEX = 2  # With fewer, vertices would only follow the gaps between the points.


class Engine:
    """A loaded model. Keep it for many generations."""

    def __init__(self, model: Model, device: str, card: Card | None = None) -> None:
        self.model = model
        self.device = device  # For people to read, such as "CPU (fp32)".
        self.card = card  # The name and licence of a model that came from a folder

    @classmethod
    @explaining_full_memory()
    def load(cls, folder: str | os.PathLike[str] | None = None, device: str = "auto") -> Self:
        """Loads a model folder, a published bundle or a download by name; by default, our own."""
        place = choose_device(str(device))
        precision = choose_precision(place)
        path = find_folder(folder)
        return cls(load_model(path, place, precision), describe(place, precision), read_card(path))

    @explaining_full_memory()
    def generate(
        self,
        source: Shape | ArrayLike,
        *,
        normals: ArrayLike | None = None,
        vertices: int | None = None,
        seed: int = 0,
        close_holes: bool = False,
        image: "PictureSource | None" = None,
        up: str = "z",
        recovery: str = "fitted",
        progress: Progress = ignore_progress,
    ) -> Mesh:
        """A mesh of at most `vertices` vertices, from a Shape or from (n, 3) points.

        With recovery="paper" it is the network's own mesh: `vertices` is then only a request.
        """
        check_request(vertices, seed)
        check_recovery(recovery, close_holes)
        check_choice("up", up, UP_AXES)
        if not isinstance(source, Shape):
            source = Shape(source, normals)
        elif normals is not None:
            source = Shape(source.points, normals, source.faces, source.opacity)
        budget = None if vertices is None else int(vertices)
        if budget is not None and source.faces is None:
            budget = min(budget, len(source.points) // POINTS_PER_VERTEX)

        rng, hints = np.random.default_rng(seed), _hints(source, image, up)
        job = Job(self.model, source, budget, bool(close_holes), rng, hints)
        if recovery == "paper":
            if (best := job.run_paper_rule(part_of(progress, 0, 0.99))) is None:
                return Mesh.empty()
            surface = best.surface
        else:
            best = job.run(part_of(progress, 0, 0.99))
            surface = orient_outward(best.surface, best.cloud.normals is None)
        cloud, warnings = best.cloud, best.quality.warnings()
        if vertices is not None and (count := len(surface.vertices)) > vertices:
            warnings.append(f"The paper's recovery keeps to no budget, and used {count} vertices.")
        progress(1, "Done")
        return Mesh(
            vertices=cloud.to_source(surface.vertices),
            normals=surface.normals,
            faces=surface.faces,
            warnings=[*cloud.warnings, *warnings],
            error=best.quality.error * cloud.spacing,
            coverage=best.quality.coverage,
        )

    @explaining_full_memory()
    def reconstruct(self, mesh: Shape, *, up: str = "z") -> Reconstruction:
        """Encodes and decodes a low-poly mesh, to see how much of it the model's VAE keeps."""
        check_choice("up", up, UP_AXES)
        shape = mesh if isinstance(mesh, Shape) else Shape(mesh)
        return reconstruct(self.model, shape, up, np.random.default_rng(0))


def _hints(source: Shape, image: "PictureSource | None", up: str) -> Hints:
    is_mesh = source.faces is not None and vertices_of(source.faces, len(source.points)).all()
    hints = Hints(up=up, corners=source.points if is_mesh else None)
    if image is None:
        return hints
    from .files.picture import as_picture  # Needs Pillow, which Blender may lack.

    return hints._replace(picture=as_picture(image))
