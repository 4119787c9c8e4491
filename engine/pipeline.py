"""The engine: prepare, generate, recover, finish."""

import os
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .errors import MeshFlowError
from .finish.collapse import collapse_to_budget
from .finish.coverage import Coverage, coverage
from .finish.fit import fit_to_cloud
from .finish.orient import orient_outward
from .finish.surface import Surface
from .generate.device import choose_device, choose_precision, describe
from .generate.folder import BUNDLED, load_model
from .generate.proposal import Model
from .limits import check_request
from .mesh import Mesh
from .prepare.cloud import prepare_cloud
from .progress import Progress, ignore_progress, part_of
from .recover.selection import select_faces
from .shape import Shape

GOOD_COVERAGE, POOR_COVERAGE = 0.95, 0.9
CLEAR_GAIN = 0.08  # For less, the network's own layout is worth more than the coverage.
AMPLE_VERTICES = 400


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

        mesh, covered = self._attempt(source, budget, budget, rng, part_of(progress, 0, 0.95))
        if (
            budget is not None
            and budget < AMPLE_VERTICES
            and covered.near_or_inside < POOR_COVERAGE
        ):
            # Asked for too few vertices, the network leaves parts out. Collapsing loses less.
            second, second_covered = self._attempt(
                source, AMPLE_VERTICES, budget, rng, lambda *_: progress(0.95, "Trying again")
            )
            if mesh is None or second_covered.near > covered.near + CLEAR_GAIN:
                mesh, covered = second, second_covered
        if mesh is None:
            raise MeshFlowError("The model found no surface in these points.")
        if covered.near < GOOD_COVERAGE:
            mesh.warnings.append(
                f"The mesh covers only {covered.near:.0%} of the source. "
                "Try more vertices or another seed."
            )
        progress(1, "Done")
        return mesh

    def _attempt(
        self,
        shape: Shape,
        aim: int | None,
        budget: int | None,
        rng: np.random.Generator,
        progress: Progress,
    ) -> tuple[Mesh | None, Coverage]:
        """The mesh from asking the network for `aim` vertices, and the share that it covers."""
        progress(0, "Preparing the cloud")
        cloud = prepare_cloud(shape, *self.model.cloud_size(aim), rng)
        proposal = self.model.propose(cloud, aim, rng, part_of(progress, 0.05, 0.85))

        progress(0.85, "Choosing faces")
        faces = select_faces(proposal, cloud.points)
        if not len(faces):
            return None, Coverage(0, 0)

        progress(0.92, "Fitting to the source")
        surface = Surface(proposal.vertices, proposal.vertex_normals, faces).with_faces(faces)
        if budget is not None:
            surface = collapse_to_budget(surface, budget)
        surface = orient_outward(fit_to_cloud(surface, cloud.points, proposal.cloud_normals, rng))
        vertices = cloud.to_source(surface.vertices)
        mesh = Mesh(vertices, surface.normals, surface.faces, list(cloud.warnings))
        return mesh, coverage(surface, cloud.points, rng)
