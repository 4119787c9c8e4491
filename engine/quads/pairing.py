"""Alternates between pairing the triangles, recutting them and moving their corners."""

import numpy as np

from ..finish.fitting import Fitting
from ..finish.refine import without_flat_faces
from ..finish.untangle import untangle
from ..geometry import Indices, undirected_keys
from ..progress import Progress
from ..surface import Surface
from .field import Field
from .matching import best_mates, improved
from .recut import recut, turn_diagonals
from .relax import relax
from .worth import Taste, edge_worths

ROUNDS, RECUTS = 6, 2
PRICE = 1.0  # The loss that a quad is worth, as a multiple of a typical quad's own
SWING = 12.0  # Times the volume between a typical quad and its points
LEAST_ERROR = 3e-3


def pair_up(
    fitting: Fitting, rng: np.random.Generator, progress: Progress
) -> tuple[Fitting, Indices]:
    """The mesh, suited to quads, and the (q, 2) pairs of its faces that make them."""
    points_per_quad = 2 * len(fitting.face) / len(fitting.surface.faces)
    error = float(np.median(fitting.distance)) + 1e-4
    price = PRICE * points_per_quad * error**2
    swing = SWING * points_per_quad / fitting.target.density * max(error, LEAST_ERROR)
    mates = best_mates(fitting.surface.neighbours, edge_worths(fitting, Taste(swing)))
    crossed = len(fitting.surface.crossings)
    for done in range(ROUNDS):
        progress(done / ROUNDS, "Making quads")
        field = Field.along(fitting.surface, _diagonals(fitting.surface, mates))
        taste = Taste(swing, field, max(0, 1 - done / (ROUNDS - 1)))
        for _ in range(RECUTS):
            mates = improved(mates, fitting.surface.neighbours, edge_worths(fitting, taste))
            fitting = turn_diagonals(fitting, mates, swing, rng)
            fitting, mates = recut(fitting, mates, edge_worths(fitting, taste), taste, price)
        mates = improved(mates, fitting.surface.neighbours, edge_worths(fitting, taste))
        fitting = turn_diagonals(fitting, mates, swing, None)
        fitting = relax(fitting, _diagonals(fitting.surface, mates), field, price)

    if len(fitting.surface.crossings) > crossed:
        fitting = untangle(fitting, rng, keeps_faces=True)
    fitting = without_flat_faces(fitting, rng)
    surface = fitting.surface
    field = Field.along(surface, _diagonals(surface, mates))
    edge = _diagonals(
        surface, improved(mates, surface.neighbours, edge_worths(fitting, Taste(swing, field)))
    )
    # Two quads must not share their other diagonal either.
    other = undirected_keys(*surface.quads_round(edge)[:, 1::2].T)
    edge = edge[np.sort(np.unique(other, return_index=True)[1])]
    return fitting, surface.faces_beside(edge)


def polygons_of(surface: Surface, pairs: Indices) -> list[list[int]]:
    """The quads, each starting at its diagonal, and then the triangles that are left."""
    mates = np.arange(len(surface.faces))
    mates[pairs] = pairs[:, ::-1]
    quads = surface.quads_round(_diagonals(surface, mates))
    return [*quads.tolist(), *np.delete(surface.faces, pairs.ravel(), axis=0).tolist()]


def _diagonals(surface: Surface, mates: Indices) -> Indices:
    """One half-edge for each pair."""
    is_first = mates > np.arange(len(mates))
    return np.flatnonzero((surface.neighbours == mates[:, None]) & is_first[:, None])
