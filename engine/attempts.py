"""Runs the stages on a cloud, and runs them again in other ways while the mesh is flawed."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .errors import MeshFlowError
from .finish.fitting import Fitting
from .finish.glance import glance
from .finish.prune import PLAIN
from .finish.quality import Quality, assess
from .finish.refine import refine
from .generate.proposal import NO_HINTS, Hints, Model, Proposal
from .prepare.cloud import Cloud, prepare_cloud
from .progress import Progress, part_of
from .quads.facets import is_faceted
from .recover.selection import select_faces
from .recover.sides import facing_like, facing_one_way
from .repair.holes import close_holes, patch_holes, torn_share
from .repair.manifold import separate_fans
from .repair.shards import drop_shards
from .shape import Shape
from .surface import Surface
from .target import Target

# Collapsing a few too many vertices fits better than asking for the exact number. A source with
# normals may be modelled, and there the network spends a large surplus on hidden surfaces.
SURPLUS, SURPLUS_WITH_NORMALS = 1.25, 1.1
LEAST_AIM = 100  # Asked for fewer, the network leaves parts out.
LARGE = 1.5  # Times the model's usual vertices. Above it, a rough mesh comes first.
SIMPLE = 0.4  # A shape that keeps under this share of its vertices was given too many.
CLEAR_GAIN = 0.7  # A second mesh must cut the flaw to this share: the first had the better aim.
TORN, BADLY_TORN = 0.01, 0.02  # About ten and twenty spacings of tear in all


@dataclass(frozen=True)
class Attempt:
    cloud: Cloud
    surface: Surface
    quality: Quality


@dataclass(frozen=True)
class Fitted(Attempt):
    fitting: Fitting

    @classmethod
    def of(cls, fitting: Fitting, tears: float, rng: np.random.Generator) -> Self:
        return cls(fitting.target.cloud, fitting.surface, assess(fitting, tears, rng), fitting)


@dataclass(frozen=True)
class Job:
    model: Model
    shape: Shape
    budget: int | None
    wants_solid: bool
    rng: np.random.Generator
    hints: Hints = NO_HINTS
    wants_quads: bool = False

    def run(self, progress: Progress) -> Fitted:
        usual = self.model.usual_vertices
        if self.budget is None or not self.model.takes_budget:
            return self._best_of(None, usual, progress)
        if self.budget <= LARGE * usual:
            is_bare = self.shape.normals is None and self.shape.faces is None
            ample = int(self.budget * (SURPLUS if is_bare else SURPLUS_WITH_NORMALS))
            aim = max(self.budget, min(usual, max(LEAST_AIM, ample)))
            return self._best_of(aim, usual if aim < 0.75 * usual else None, progress)

        # The rough mesh is enough for a simple shape, and shows a large one which side is out.
        rough = self._best_of(usual, None, part_of(progress, 0, 0.15))
        if len(rough.surface.vertices) < PLAIN and rough.quality.is_exact:
            return rough
        cloud = self._prepare(self.budget, part_of(progress, 0.15, 0.2))
        fine = self._attempt(cloud, self.budget, part_of(progress, 0.2, 1), guide=rough)
        if fine is None or (rough.quality.is_whole and not fine.quality.is_whole):
            return rough
        return fine

    def run_paper_rule(self, progress: Progress) -> Attempt | None:
        """One generation, with the paper's faces. Nothing is repaired or fitted: only measured."""
        cloud = self._prepare(self.budget, progress)
        proposal = self.model.propose(
            cloud, self.budget, self.rng, part_of(progress, 0.05, 0.9), self.hints
        )
        progress(0.9, "Finding faces")
        if proposal.paper_faces is None or not len(faces := proposal.paper_faces()):
            return None
        surface = Surface(proposal.vertices, proposal.vertex_normals, faces).with_faces(faces)
        return Attempt(cloud, surface, glance(surface, cloud))

    def keeps_rows(self, cloud: Cloud) -> bool:
        """On a smooth shape, the rows that the network lays vertices in become edge loops."""
        return self.wants_quads and not is_faceted(cloud)

    def _best_of(self, aim: int | None, other_aim: int | None, progress: Progress) -> Fitted:
        cloud = self._prepare(aim, progress)
        if aim and self.budget and self.keeps_rows(cloud):  # Collapsing a surplus would break them.
            aim = min(aim, max(self.budget, LEAST_AIM))
        first = self._attempt(cloud, aim, part_of(progress, 0.05, 0.95))
        if first is not None:
            if not self._is_flawed(first, aim):
                return first
            if first.quality.tears > BADLY_TORN:  # Given normals may be wrong in places.
                cloud = replace(cloud, normals=None)
            if first.quality.may_have_leftovers and first.quality.is_exact:
                other_aim = None
        second = self._attempt(cloud, other_aim, lambda *_: progress(0.95, "Trying again"))
        if first is not None and (
            second is None or second.quality.flaw > CLEAR_GAIN * first.quality.flaw
        ):
            return first
        if second is None:
            raise MeshFlowError("The model found no surface in these points.")
        return second

    def _is_flawed(self, attempt: Attempt, aim: int | None) -> bool:
        quality, count = attempt.quality, len(attempt.surface.vertices)
        is_simple = count < SIMPLE * (aim or 0) and count < (self.budget or 0)
        is_untidy = quality.may_have_leftovers or not quality.is_exact
        return not quality.is_whole or quality.tears > TORN or (is_simple and is_untidy)

    def _prepare(self, aim: int | None, progress: Progress) -> Cloud:
        progress(0, "Preparing the cloud")
        return prepare_cloud(self.shape, *self.model.cloud_size(aim), self.rng)

    def _attempt(
        self, cloud: Cloud, aim: int | None, progress: Progress, guide: Attempt | None = None
    ) -> Fitted | None:
        proposal = self.model.propose(cloud, aim, self.rng, part_of(progress, 0, 0.5), self.hints)
        progress(0.5, "Choosing faces")
        if guide is not None and cloud.normals is None:
            face, spots = guide.surface.scatter(len(guide.cloud.points), self.rng)
            spots = cloud.from_source(guide.cloud.to_source(spots))
            proposal = facing_like(proposal, cloud, spots, guide.surface.face_normals[face])
        surface, target = self._recover(cloud, proposal)
        tears = torn_share(surface, target)
        if cloud.normals is None and tears > TORN:
            other = self._recover(cloud, facing_one_way(proposal, cloud))
            if len(other[0].faces) and (fewer := torn_share(*other)) < tears / 2:
                (surface, target), tears = other, fewer
        if not len(surface.faces):
            return None
        if self.wants_solid:
            surface = close_holes(surface)

        most = self.budget or len(surface.vertices)
        fitting = refine(
            surface, target, most, self.rng, part_of(progress, 0.6, 1), self.keeps_rows(cloud)
        )
        return Fitted.of(fitting, tears, self.rng)

    def _recover(self, cloud: Cloud, proposal: Proposal) -> tuple[Surface, Target]:
        target = Target(cloud, proposal.cloud_normals, self.wants_solid)
        faces = select_faces(proposal, cloud.tree)
        surface = Surface(proposal.vertices, proposal.vertex_normals, faces)
        if len(faces):
            surface = drop_shards(separate_fans(surface), target, self.rng)
            # A scrap in the middle of a hole is seen to be needless once the hole is patched.
            surface = drop_shards(patch_holes(surface, target, self.rng), target, self.rng)
        return surface, target
