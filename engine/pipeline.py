"""The engine: a loaded model, and the way to ask it for a mesh."""

import os
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .attempts import Job
from .finish.orient import orient_outward
from .generate.device import choose_device, choose_precision, describe
from .generate.folder import BUNDLED, load_model
from .generate.proposal import Model
from .limits import check_request
from .mesh import Mesh
from .progress import Progress, ignore_progress, part_of
from .shape import Shape

POINTS_PER_VERTEX = 2  # With fewer, vertices would only follow the gaps between the points.


class Engine:
    """A loaded model. Keep it for many generations."""

    def __init__(self, model: Model, device: str) -> None:
        self.model = model
        self.device = device  # For people to read, such as "CPU (fp32)".

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None, device: str = "auto") -> Self:
        """Loads a model folder, by default the bundled one, by default on the best device."""
        place = choose_device(str(device))
        precision = choose_precision(place)
        model = load_model(BUNDLED if folder is None else Path(folder), place, precision)
        return cls(model, describe(place, precision))

    def generate(
        self,
        source: Shape | ArrayLike,
        *,
        normals: ArrayLike | None = None,
        vertices: int | None = None,
        seed: int = 0,
        close_holes: bool = False,
        progress: Progress = ignore_progress,
    ) -> Mesh:
        """A mesh of at most `vertices` vertices, from a Shape or from (n, 3) points."""
        check_request(vertices, seed)
        if not isinstance(source, Shape):
            source = Shape(source, normals)
        elif normals is not None:
            source = Shape(source.points, normals, source.faces, source.opacity)
        budget = None if vertices is None else int(vertices)
        if budget is not None and source.faces is None:
            budget = min(budget, len(source.points) // POINTS_PER_VERTEX)

        job = Job(self.model, source, budget, bool(close_holes), np.random.default_rng(seed))
        best = job.run(part_of(progress, 0, 0.99))
        surface, cloud = orient_outward(best.surface, best.cloud.normals is None), best.cloud
        progress(1, "Done")
        return Mesh(
            vertices=cloud.to_source(surface.vertices),
            normals=surface.normals,
            faces=surface.faces,
            warnings=[*cloud.warnings, *best.quality.warnings()],
            error=best.quality.error * cloud.spacing,
            coverage=best.quality.coverage,
        )
