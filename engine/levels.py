"""From one source to a finished mesh for each budget."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .attempts import Attempt, Fitted, Job
from .finish.coarsen import coarsen
from .finish.colours import vertex_colours
from .finish.mirror import Mirror
from .finish.normals import with_true_normals
from .finish.orient import facing_out
from .finish.quality import assess
from .geometry import Indices
from .mesh import Mesh
from .progress import Progress, part_of
from .quads.pairing import pair_up, polygons_of
from .surface import Surface

POINTS_PER_VERTEX = 2  # With fewer, vertices would only follow the gaps between the points.
FIRST_SHARE = 4  # The first level takes about as long as this many others.
NO_PAIRS: Indices = np.empty((0, 2), np.int64)


def fitted_levels(
    job: Job, budgets: Sequence[int | None], axis: str | None, progress: Progress
) -> list[Mesh]:
    """`budgets` are in falling order."""
    marks = [0, *(FIRST_SHARE + np.arange(len(budgets))) / (FIRST_SHARE + len(budgets) - 1)]
    split = 0.7 if axis or job.wants_quads else 0.97
    attempt, mirror, meshes = None, None, []
    for level, budget in enumerate(budgets):
        job = _within(job, budget)
        report = part_of(progress, float(marks[level]), float(marks[level + 1]))
        attempt = _next_attempt(job, attempt, part_of(report, 0, split))
        if axis is not None and mirror is None:
            mirror = Mirror.of(job.shape, attempt.fitting, axis)
        meshes.append(_finished(job, attempt, mirror, part_of(report, split, 1)))
    return meshes


def paper_levels(job: Job, budgets: Sequence[int | None], progress: Progress) -> list[Mesh]:
    """Each is a generation of its own, since nothing may be edited."""
    step = 1 / len(budgets)
    return [
        _paper_mesh(job, budget, part_of(progress, level * step, (level + 1) * step))
        for level, budget in enumerate(budgets)
    ]


def _within(job: Job, budget: int | None) -> Job:
    if budget is not None and job.shape.faces is None:
        budget = min(budget, len(job.shape.points) // POINTS_PER_VERTEX)
    return replace(job, budget=budget)


def _paper_mesh(job: Job, budget: int | None, progress: Progress) -> Mesh:
    if (attempt := _within(job, budget).run_paper_rule(progress)) is None:
        return Mesh.empty()
    mesh = _plain_mesh(attempt, attempt.surface, attempt.quality.warnings())
    if budget is not None and (count := len(mesh.vertices)) > budget:
        mesh.warnings.append(f"The paper's recovery keeps to no budget, and used {count} vertices.")
    return mesh


def _next_attempt(job: Job, finer: Fitted | None, progress: Progress) -> Fitted:
    """Collapsing a finer level is cheaper, but only the network lays vertices in rows."""
    if (
        finer is None
        or job.budget is None
        or (job.keeps_rows(finer.cloud) and job.model.takes_budget)
    ):
        return job.run(progress)
    cells = job.model.cloud_size(job.budget)[0]
    fitting = coarsen(finer.fitting, job.budget, cells, job.rng, progress)
    return finer if fitting is finer.fitting else Fitted.of(fitting, 0, job.rng)


def _finished(job: Job, attempt: Fitted, mirror: Mirror | None, progress: Progress) -> Mesh:
    fitting, pairs, rng = facing_out(attempt.fitting), NO_PAIRS, job.rng
    unmirrored = fitting
    if mirror is not None:
        fitting = mirror.half(
            fitting, job.budget, job.keeps_rows(attempt.cloud), rng, part_of(progress, 0, 0.5)
        )
    if job.wants_quads:
        fitting, pairs = pair_up(fitting, rng, part_of(progress, 0.5, 1))
    surface = with_true_normals(fitting.surface)
    if mirror is None:
        result: Attempt = Fitted.of(fitting, 0, job.rng) if job.wants_quads else attempt
        return _mesh(job, result, surface, pairs, result.quality.warnings())
    fitting, pairs = mirror.whole(surface, pairs, unmirrored.target, rng)
    result = Attempt(fitting.target.cloud, fitting.surface, assess(fitting, 0, rng, unmirrored))
    warnings = mirror.warnings(attempt.fitting) or result.quality.warnings()
    return _mesh(job, result, fitting.surface, pairs, warnings)


def _mesh(
    job: Job, attempt: Attempt, surface: Surface, pairs: Indices, warnings: list[str]
) -> Mesh:
    # A generator of their own keeps colours from changing the shape of later levels.
    colours = vertex_colours(job.shape, surface, attempt.cloud, copy.deepcopy(job.rng))
    mesh = _plain_mesh(attempt, surface, warnings)
    return replace(mesh, polygons=polygons_of(surface, pairs), colours=colours)


def _plain_mesh(attempt: Attempt, surface: Surface, warnings: list[str]) -> Mesh:
    cloud = attempt.cloud
    return Mesh(
        vertices=np.ascontiguousarray(cloud.to_source(surface.vertices)),
        normals=np.ascontiguousarray(surface.normals),
        faces=np.ascontiguousarray(surface.faces),
        warnings=[*cloud.warnings, *warnings],
        error=attempt.quality.error * cloud.spacing,
        coverage=attempt.quality.coverage,
    )
