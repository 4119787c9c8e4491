"""The smooth surface of a closed quad cage, cut into quads at any density.

Each quad becomes a bicubic patch, which is the Catmull-Clark limit surface where four quads meet
at every corner, and is close to it elsewhere.
"""

import numpy as np

from ...geometry import Floats, Indices, length, linked_groups, sum_rows, undirected_keys

# Where a patch's corners, side points and inner points go in its table of 4 x 4 control points.
CONTROL_ORDER = np.argsort([0, 12, 15, 3, 4, 13, 11, 2, 8, 14, 7, 1, 5, 9, 10, 6])


class Patches:
    """A band is a ring of quads, and a loop cut runs along it, across all of the band's edges."""

    def __init__(self, vertices: Floats, quads: Indices) -> None:
        self.quads, self.corner_count = quads, len(vertices)
        following = quads[:, [1, 2, 3, 0]]
        keys = undirected_keys(quads, following).ravel()
        pairs = np.argsort(keys).reshape(-1, 2)
        twin, edge = np.empty((2, quads.size), np.int64)
        twin[pairs], edge[pairs] = pairs[:, ::-1], np.arange(len(pairs))[:, None]
        self.edges, self.rising = edge.reshape(-1, 4), quads < following
        bands, self.band = linked_groups(
            self.edges[:, :2].ravel(), self.edges[:, 2:].ravel(), len(pairs)
        )

        valence = np.bincount(quads.ravel())[:, None]
        own, weight = vertices[quads], valence[quads]
        around = 2 * (own[:, [1, 2, 3, 0]] + own[:, [3, 0, 1, 2]]) + own[:, [2, 3, 0, 1]]
        inner = (weight * own + around) / (weight + 5)
        corner = (sum_rows(inner.reshape(-1, 3), quads.ravel(), len(vertices)) / valence)[quads]
        ahead = inner[:, [1, 2, 3, 0]]
        leaving = (inner + ahead.reshape(-1, 3)[twin].reshape(-1, 4, 3)) / 2
        arriving = leaving.reshape(-1, 3)[twin].reshape(-1, 4, 3)
        self.controls = np.hstack([corner, leaving, arriving, inner])[:, CONTROL_ORDER]

        spans = length(leaving - corner) + length(arriving - leaving)
        spans += length(corner[:, [1, 2, 3, 0]] - arriving)
        band = self.band[edge]
        widths = np.bincount(band, spans.ravel(), bands) / np.bincount(band)
        # Rounding gives mirrored bands exactly the same width, and so the same cuts.
        self.widths = np.round(widths / widths.mean(), 6)

    def vertex_counts(self, cuts: Indices) -> Indices:
        """For (..., bands) numbers of strips to cut each band into."""
        inner = cuts[..., self.band] - 1
        within = inner[..., self.edges[:, 0]] * inner[..., self.edges[:, 1]]
        return self.corner_count + inner.sum(axis=-1) + within.sum(axis=-1)

    def cut(self, cuts: Indices) -> tuple[Floats, Indices]:
        """Vertices on the surface, and quads, with each band cut into so many strips."""
        strips = cuts[self.band]
        rows, columns = strips[self.edges[:, :2].T]
        sizes = (rows + 1) * (columns + 1)
        patch = np.repeat(np.arange(len(sizes)), sizes)
        m, n = rows[patch], columns[patch]
        i, j = np.divmod(np.arange(len(patch)) - (np.cumsum(sizes) - sizes)[patch], n + 1)

        # Corners are numbered first, then the points along edges, then those within patches.
        first_on_edge = self.corner_count + np.cumsum(strips - 1) - (strips - 1)
        number = np.full(len(patch), -1)
        sides = [(j == 0, i, m), (i == m, j, n), (j == n, m - i, m), (i == 0, n - j, n)]
        for side, (on_side, step, steps) in enumerate(sides):
            at = np.flatnonzero(on_side & (step < steps))
            owner, step = patch[at], step[at]
            along = np.where(self.rising[owner, side], step, steps[at] - step)
            on_edge = first_on_edge[self.edges[owner, side]] + along - 1
            number[at] = np.where(step == 0, self.quads[owner, side], on_edge)
        within = np.flatnonzero(number < 0)
        number[within] = self.corner_count + (strips - 1).sum() + np.arange(len(within))

        at = np.empty(number.max() + 1, np.int64)
        at[number] = np.arange(len(number))
        across = _bernstein(i[at] / m[at]) @ self.controls.reshape(-1, 4, 12).take(patch[at], 0)
        vertices = (_bernstein(j[at] / n[at]) @ across.reshape(-1, 4, 3))[:, 0]
        at = np.flatnonzero((i < m) & (j < n))
        below = at + n[at] + 1
        return vertices, number[np.column_stack([at, below, below + 1, at + 1])]


def _bernstein(t: Floats) -> Floats:
    """(n, 1, 4) weights of a cubic curve's control points."""
    s = 1 - t
    return np.column_stack([s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t])[:, None]
