"""How far apart two surfaces are, in their own units."""

import numpy as np
from scipy.spatial import KDTree

from ..spatial.closest import closest_on_mesh
from ..spatial.rays import spread_axes, visible
from ..triangles import Triangles

PAPER_SAMPLES, EXACT_SAMPLES = 5_000, 10_000
VIEW_AXES = 24  # Looked along both ways
CLEARANCE = 2e-4  # For a truth of size 1


def sampled_distances(a: Triangles, b: Triangles, rng: np.random.Generator) -> tuple[float, float]:
    """The paper's Chamfer (the sum of both means) and Hausdorff distances, between samples."""
    on_a, on_b = a.sample(PAPER_SAMPLES, rng), b.sample(PAPER_SAMPLES, rng)
    both = np.stack([KDTree(on_b).query(on_a)[0], KDTree(on_a).query(on_b)[0]])
    return float(both.mean(axis=1).sum()), float(both.max())


def surface_error(
    truth: Triangles, result: Triangles, rng: np.random.Generator
) -> tuple[float, float]:
    """Exact distances both ways: the average of their means, and their worse 99th percentile.

    A result may leave out what the truth hides, since no scanner could have seen it.
    """
    wanted = truth.sample(EXACT_SAMPLES, rng)
    seen = visible(wanted, *truth, spread_axes(VIEW_AXES), CLEARANCE)
    missed = closest_on_mesh(wanted[seen] if seen.any() else wanted, *result)[0]
    strayed = closest_on_mesh(result.sample(EXACT_SAMPLES, rng), *truth)[0]
    worst = max(np.percentile(missed, 99), np.percentile(strayed, 99))
    return float(missed.mean() + strayed.mean()) / 2, float(worst)
