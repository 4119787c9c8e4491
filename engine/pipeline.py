"""The engine: prepare, generate, recover, finish."""

import os
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .errors import MeshFlowError
from .finish.collapse import collapse_to_budget
from .finish.coverage import coverage
from .finish.fit import fit_to_cloud
from .finish.orient import orient_outward
from .finish.surface import Surface
from .generate.device import choose_device, choose_precision, describe
from .generate.folder import BUNDLED, load_model
from .generate.proposal import Model
from .geometry import Floats
from .limits import check_request
from .mesh import Mesh
from .prepare.cloud import Cloud, prepare_cloud
from .progress import Progress, ignore_progress, part_of
from .recover.selection import select_faces
from .shape import Shape

WHOLE_COVERAGE, GOOD_COVERAGE = 0.98, 0.95
AMPLE_VERTICES = 400


class _Draft(NamedTuple):
    """The network's mesh with its faces chosen, before it is finished."""

    cloud: Cloud
    cloud_normals: Floats
    surface: Surface
    coverage: float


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
        progress: Progress = ignore_progress,
    ) -> Mesh:
        """A mesh of at most `vertices` vertices, from a Shape or from (n, 3) points."""
        check_request(vertices, seed)
        budget = None if vertices is None else int(vertices)
        rng = np.random.default_rng(seed)
        if not isinstance(source, Shape):
            source = Shape(source, normals)
        elif normals is not None:
            source = Shape(source.points, normals, source.faces)

        draft = self._draft(source, budget, rng, part_of(progress, 0, 0.85))
        if draft.coverage < WHOLE_COVERAGE and budget is not None and budget < AMPLE_VERTICES:
            # Asked for too few vertices, the network leaves parts out. Collapsing loses less.
            finer = self._draft(source, AMPLE_VERTICES, rng, lambda *_: progress(0.85, "Refining"))
            draft = max(draft, finer, key=lambda attempt: attempt.coverage)
        if not draft.coverage:
            raise MeshFlowError("The model found no surface in these points.")

        progress(0.9, "Fitting to the source")
        mesh = _finish(draft, budget, rng)
        progress(1, "Done")
        return mesh

    def _draft(
        self, shape: Shape, aim: int | None, rng: np.random.Generator, progress: Progress
    ) -> _Draft:
        progress(0, "Preparing the cloud")
        cloud = prepare_cloud(shape, *self.model.cloud_size(aim), rng)
        proposal = self.model.propose(cloud, aim, rng, part_of(progress, 0.05, 0.95))
        progress(0.95, "Choosing faces")
        faces = select_faces(proposal, cloud.points)
        surface = Surface(proposal.vertices, proposal.vertex_normals, faces).with_faces(faces)
        return _Draft(cloud, proposal.cloud_normals, surface, coverage(surface, cloud.points, rng))


def _finish(draft: _Draft, budget: int | None, rng: np.random.Generator) -> Mesh:
    cloud, surface = draft.cloud, draft.surface
    if budget is not None:
        surface = collapse_to_budget(surface, budget)
    surface = orient_outward(fit_to_cloud(surface, cloud.points, draft.cloud_normals, rng))
    warnings = list(cloud.warnings)
    if (covered := coverage(surface, cloud.points, rng)) < GOOD_COVERAGE:
        warnings.append(
            f"The mesh covers only {covered:.0%} of the source. Try more vertices or another seed."
        )
    return Mesh(cloud.to_source(surface.vertices), surface.normals, surface.faces, warnings)
