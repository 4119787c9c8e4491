"""The two ways that rows of quads run at each vertex. Quads that follow them form edge loops."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..geometry import Floats, Indices, cross, dot, length, sum_rows, take, unit
from ..surface import Surface

SMOOTHING_STEPS = 8
OWN_SAY = 0.15  # That of a vertex's own edges, against its neighbours' crosses
BEND_SAY = 6.0  # Creases and borders have more.


@dataclass(frozen=True)
class Field:
    """A cross at angle θ in a vertex's tangent plane is the complex number exp(4iθ)."""

    tangents: NDArray[np.complexfloating[Any, Any]]  # (v, 3): one axis, plus i times the other
    crosses: NDArray[np.complexfloating[Any, Any]]  # Shorter than 1 where the rows are unclear

    @classmethod
    def along(cls, surface: Surface, diagonals: Indices) -> Self:
        """The smoothed directions of all edges but the diagonals, which are half-edges."""
        start, end = surface.starts, surface.ends
        count = len(surface.vertices)
        normals = unit(sum_rows(np.repeat(surface.crosses, 3, axis=0), start, count))
        first = unit(cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
        tangents = first + 1j * cross(normals, first)
        edges = surface.vertices[end] - surface.vertices[start]
        here, there = _cross_of(tangents[start], edges), _cross_of(tangents[end], edges)

        bend = np.where(surface.twins < 0, 1, 1 - surface.bend_cosines.ravel().clip(min=0))
        say = 1 + BEND_SAY * bend
        say[diagonals] = say[surface.twins[diagonals]] = 0
        own = np.zeros(count, complex)
        np.add.at(own, np.append(start, end), np.append(say * here, say * there) / 2)
        # An edge is the same direction at both its ends, which carries a cross between them.
        carry = sparse.csr_array((here * there.conj(), (start, end)), (count, count))
        crosses = own / (np.abs(own) + 1)
        for _ in range(SMOOTHING_STEPS):
            crosses = carry @ crosses + OWN_SAY * own
            crosses /= np.abs(crosses) + 0.5
        return cls(tangents, crosses)

    def straying(self, quads: Indices, *sides: Floats) -> Floats:
        """From 0 to 1: how far the (n, 4, 3) sides that meet at each corner are off the rows."""
        tangents, wanted = take(self.tangents, quads), take(self.crosses, quads).conj()
        agreement = [(_cross_of(tangents, side) * wanted).real.mean(axis=1) for side in sides]
        return (1 - np.mean(agreement, axis=0)) / 2

    def across(self, vertex: Indices, edges: Floats) -> Floats:
        """At right angles to the row that each edge nearly follows. Short where that is unclear."""
        tangents = self.tangents[vertex]
        own = np.einsum("nk,nk->n", tangents, edges)
        off = np.angle(self.crosses[vertex] * own.conj() ** 4) / 4
        sideways = (tangents * np.exp(-1j * (np.angle(own) + off + np.pi / 2))[:, None]).real
        clarity = np.abs(self.crosses[vertex]) * np.cos(2 * off) / (length(sideways) + 1e-30)
        return sideways * clarity[:, None]


def _cross_of(tangents: NDArray[Any], directions: Floats) -> NDArray[Any]:
    flat = dot(tangents.real, directions) + 1j * dot(tangents.imag, directions)
    return np.square(np.square(flat / (np.abs(flat) + 1e-30)))
