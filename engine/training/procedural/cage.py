"""Box modelling: a closed quad mesh that grows limbs and handles from its faces."""

from dataclasses import dataclass

import numpy as np

from ...geometry import Floats, Indices, cross, dot, length, unit
from .quads import MIRROR, grid_quads

SQUARE_TO_CIRCLE = 1.5  # Smoothing shrinks a ring of four by this much.


@dataclass(frozen=True)
class Limb:
    steps: Floats  # (rings, 3), each from the ring before, starting at the face's centre
    radii: Floats
    flattening: Floats | None = None  # The direction to squash in, as long as the share to lose

    def mirrored(self) -> "Limb":
        flattening = None if self.flattening is None else self.flattening * MIRROR
        return Limb(self.steps * MIRROR, self.radii, flattening)


@dataclass
class Cage:
    """Faces keep their numbers as it grows, and an extruded face is its limb's tip."""

    vertices: Floats
    quads: Indices

    def centres(self) -> Floats:
        return self.vertices[self.quads].sum(axis=1) / 4

    def nearest_face(self, point: Floats) -> int:
        return int(length(self.centres() - point).argmin())

    def frame(self, face: int) -> tuple[Floats, Floats, float]:
        """The face's centre and normal, and the radius of a limb as thick as it."""
        a, b, c, d = self.vertices[self.quads[face]]
        normal = cross(c - a, d - b)
        return (a + b + c + d) / 4, unit(normal), float(length(normal) ** 0.5 / 3)

    def has_room(self, face: int, limb: Limb) -> bool:
        """Whether the limb stays clear of the cage, once it has left its root."""
        path = self.vertices[self.quads[face]].mean(axis=0) + np.cumsum(limb.steps, axis=0)
        probes = np.vstack([path[1:], path[2:] - limb.steps[2:] / 2])
        radii = np.concatenate([limb.radii[1:], limb.radii[1:-1]])
        obstacles = np.vstack([self.vertices, self.centres()])
        return bool((length(probes[:, None] - obstacles) > 1.7 * radii[:, None]).all())

    def extrude(self, face: int, limb: Limb) -> None:
        root = self.vertices[self.quads[face]]
        first, second = unit(root[:2] - root[2:])
        bisectors = unit(np.array([first + second, first - second]))
        spokes = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) @ bisectors / np.sqrt(2)
        along = unit(limb.steps)
        along[:-1] = unit(along[:-1] + along[1:])
        heading, rings = unit(cross(first, second)), []
        for tangent in along:
            # The least rotation, so that the limb does not twist.
            halfway = heading + tangent
            spokes = spokes - (spokes @ tangent / (1 + heading @ tangent))[:, None] * halfway
            heading = tangent
            rings.append(spokes)
        offsets = np.array(rings) * SQUARE_TO_CIRCLE * limb.radii[:, None, None]
        if limb.flattening is not None:
            offsets -= dot(offsets, unit(limb.flattening))[..., None] * limb.flattening
        points = root.mean(axis=0) + np.cumsum(limb.steps, axis=0)[:, None] + offsets
        index = len(self.vertices) + np.arange(4 * len(along)).reshape(-1, 4)
        self.vertices = np.vstack([self.vertices, points.reshape(-1, 3)])
        self._join(np.vstack([self.quads[face], index]))
        self.quads[face] = index[-1]

    def extrude_mirrored(self, face: int, limb: Limb, other_side: Limb | None = None) -> None:
        """Also grows the limb's mirror image, or that of `other_side`, which makes a pose."""
        centre = self.vertices[self.quads[face]].mean(axis=0)
        partner = self.nearest_face(centre * MIRROR)
        self.extrude(face, limb)
        if partner != face:
            self.extrude(partner, (other_side or limb).mirrored())

    def bridge(self, face: int, other: int) -> None:
        """Replaces two faces that look at each other with a tube. This renumbers faces."""
        ring = self.quads[face]
        turns = self.quads[other][(np.arange(4)[:, None] - np.arange(4)) % 4]
        here, there = self.vertices[ring], self.vertices[turns]
        self._join(np.array([ring, turns[((there - here) ** 2).sum(axis=(1, 2)).argmin()]]))
        self.quads = np.delete(self.quads, [face, other], axis=0)

    def extend_region(self, faces: Indices, border: Indices, new_border: Indices) -> None:
        """Moves the faces onto a new ring of vertices, and fills the gap with quads."""
        renumbered = np.arange(len(self.vertices))
        renumbered[border] = new_border
        self._join(np.array([border, new_border]))
        self.quads[faces] = renumbered[self.quads[faces]]

    def _join(self, rings: Indices) -> None:
        self.quads = np.vstack([self.quads, grid_quads(np.column_stack([rings, rings[:, 0]]))])
