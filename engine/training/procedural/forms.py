"""Cages of things other than creatures: blobs, fruit, plants, pots and box-modelled forms."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from ...geometry import Floats, Mask, length, unit
from .cage import Cage, Limb
from .choices import pick, spread, wobble
from .quads import box_quads, voxel_quads

UP = np.array([0.0, 0, 1])


def ball(cells: tuple[int, int, int], roundness: float = 1) -> Cage:
    """From a cube of side 2 to a sphere of radius 1."""
    lattice, quads = box_quads(*cells)
    cube = 2 * lattice / np.array(cells) - 1
    return Cage(cube + roundness * (unit(np.tan(cube * np.pi / 4)) - cube), quads)


def blob(rng: Generator, most_vertices: int) -> Cage:
    """Pebbles, cushions and heads, some with stubby limbs."""
    x, y, z = rng.integers(2, 5 if most_vertices > 150 else 4, 3).tolist()
    cage = ball((x, y, z), pick(rng, [1, 1, rng.random()]))
    cage.vertices *= np.array([x, y, z]) / 3 * rng.uniform(0.75, 1.25, 3)
    even = np.abs(cage.vertices[:, :1]) * [0.7, 0, 0] + cage.vertices * [0, 1, 1]
    for axis in range(3):
        ripple = wobble(rng, even @ unit(rng.normal(size=3)), 0.4, 0.5)
        cage.vertices[:, axis] += ripple * (cage.vertices[:, 0] if axis == 0 else 0.8)
    _sprout(rng, cage, int(rng.integers(0, 5)), most_vertices, mirrored=True)
    return cage


def fruit(rng: Generator, most_vertices: int) -> Cage:
    """Apples, pears, gourds, mushrooms and roots."""
    rings = int(rng.integers(3, 7 if most_vertices > 150 else 4))
    cage = ball((3, 3, rings))
    radial, height = length(cage.vertices[:, :2]), cage.vertices[:, 2].copy()
    girth = np.exp(wobble(rng, height, rng.uniform(0.1, 0.7), 0.8) - height * rng.uniform(0, 0.4))
    cage.vertices[:, :2] *= girth[:, None]
    cage.vertices[:, 2] -= height * np.exp(-4 * radial**2) * rng.uniform(-0.2, 0.6)
    cage.vertices[:, 2] *= rings / 3.5 * rng.uniform(0.8, 1.3)
    if rng.random() < 0.6:
        face = cage.nearest_face(cage.vertices[height > 0.9].mean(axis=0))
        steps = np.array([[0, 0, 0.2], [0, rng.uniform(0, 0.3), rng.uniform(0.3, 0.7)]])
        cage.extrude(face, Limb(steps, cage.frame(face)[2] * rng.uniform(0.5, 0.8, 2)))
    cage.vertices[:, 1] += cage.vertices[:, 2] ** 2 * pick(rng, [0, rng.uniform(0, 0.25)])
    return cage


def plant(rng: Generator, most_vertices: int) -> Cage:
    """Branches, cacti and corals."""
    lattice, quads = box_quads(1, 1, 1)
    cage = Cage((lattice - 0.5) * [1, 1, 0.8], quads)
    mirrored, count = rng.random() < 0.5, int(rng.integers(3, 7))
    steps = (UP + rng.normal(0, 0.15, (count, 3)) * [not mirrored, 1, 0]) * rng.uniform(0.7, 1)
    radii = np.geomspace(0.45, rng.uniform(0.25, 0.5), count)
    cage.extrude(cage.nearest_face(UP), Limb(steps, radii))
    _sprout(rng, cage, int(rng.integers(3, 9)), most_vertices, mirrored, pull=UP * 0.6, longest=4)
    return cage


def pot(rng: Generator, most_vertices: int) -> Cage:
    """Teapots, jugs, mugs and kettlebells, each with a handle on its -y side."""
    cage = ball((3, 3, 4), rng.uniform(0.85, 1))
    height, is_cup = cage.vertices[:, 2].copy(), rng.random() < 0.45
    lower, upper, spout, lid = (
        cage.nearest_face(np.array(point))
        for point in ([0, -1, -0.55], [0, -1, 0.55], [0, 1, -0.2], [0, 0, 1])
    )
    if is_cup:
        _hollow(rng, cage)
    cage.vertices[:, :2] *= np.exp(wobble(rng, cage.vertices[:, 2], 0.25, 0.5))[:, None]
    cage.vertices[:, 2] *= spread(rng, 0.85, 1.5)
    if not is_cup:
        cage.vertices[:, 2] -= np.minimum(height + 0.7, 0) * 0.7
        if rng.random() < 0.7 and most_vertices > 100:
            steps = np.array([[0, 0.3, 0], [0, 0.3, 0.4], [0, 0.25, 0.35]]) * rng.uniform(0.9, 1.4)
            cage.extrude(spout, Limb(steps, np.array([0.2, 0.15, 0.12])))
        if rng.random() < 0.6 and most_vertices > 100:
            cage.extrude(lid, Limb(np.array([UP * 0.12, UP * 0.25]), np.array([0.13, 0.2])))
    start, end = cage.centres()[[lower, upper]]
    reach = np.array([[0.35], [1], [1], [0.35]]) * [0, -rng.uniform(0.7, 1.1), 0]
    path = start + np.array([[-0.03], [0.1], [0.9], [1.03]]) * (end - start) + reach
    steps = np.diff(path, axis=0, prepend=start[None])
    cage.extrude(lower, Limb(steps, np.full(4, rng.uniform(0.1, 0.15))))
    cage.bridge(lower, upper)
    return cage


def _hollow(rng: Generator, cage: Cage) -> None:
    """Makes a ball into a cup, by giving the rings of its side one radius and sinking its top."""
    is_top = (cage.vertices[cage.quads, 2] > 0.5).all(axis=1)
    top = np.unique(cage.quads[is_top])
    rim = np.intersect1d(top, cage.quads[~is_top])
    rim = rim[np.argsort(np.arctan2(cage.vertices[rim, 1], cage.vertices[rim, 0]))]
    x, y, z = cage.vertices.T
    is_side = np.hypot(x, y) > 0.6
    cage.vertices[is_side, :2] = unit(cage.vertices[is_side, :2])
    cage.vertices[:, 2] = np.round(z * 2.6).clip(-2, 2) * 0.45
    wall = rng.uniform(0.72, 0.82)
    for place in ([1, 1, 1.25], [wall, wall, 1.25], [wall, wall, 0.5], [wall, wall, -0.6]):
        new = len(cage.vertices) + np.arange(len(rim))
        ring = np.column_stack([unit(cage.vertices[rim, :2]), np.full(len(rim), 0.9)]) * place
        cage.vertices = np.vstack([cage.vertices, ring])
        cage.extend_region(np.flatnonzero(is_top), rim, new)
        is_top, rim = np.append(is_top, np.zeros(len(rim), bool)), new
    cage.vertices[top[~is_side[top]], 2] = -0.58


def blocks(rng: Generator, most_vertices: int) -> Cage:
    """Cells glued side to side: arches, rings, letters and soft furniture."""
    filled = np.zeros((pick(rng, [3, 4, 5]), pick(rng, [1, 1, 2, 3]), rng.integers(3, 6)), bool)
    if rng.random() < 0.5:
        filled[:, 0] = True
        filled[1:-1, :, 1:-1] = False
    else:
        filled[:, :, rng.integers(filled.shape[2])] = True
    for _ in range(rng.integers(2, 7)):
        grown = filled.copy()
        box = np.sort(rng.integers(0, filled.shape, (2, 3)), axis=0)
        thin = np.arange(3) != rng.integers(3)
        box = np.where(thin, box[rng.integers(2)], [[0, 0, 0], filled.shape])
        grown[tuple(slice(low, high + 1) for low, high in box.T)] = True
        grown |= grown[::-1]
        if _is_one_solid(grown):
            filled = grown
    lattice, quads = voxel_quads(filled)
    widths = [rng.uniform(0.6, 1.5, size) for size in map(int, filled.shape)]
    widths[0] = (widths[0] + widths[0][::-1]) / 2
    ticks = [np.append(0, np.cumsum(width)) - width.sum() / 2 for width in widths]
    vertices = np.column_stack([tick[index] for tick, index in zip(ticks, lattice.T, strict=True)])
    vertices[:, :2] *= np.exp(wobble(rng, vertices[:, 2], 0.4, 0.2))[:, None]
    vertices[:, 1] += vertices[:, pick(rng, [0, 2])] ** 2 * rng.uniform(-0.12, 0.12)
    return Cage(vertices, quads)


def _is_one_solid(filled: Mask) -> bool:
    """Connected, with no voids, and no cells that meet only at an edge or a corner."""
    quads = voxel_quads(filled)[1]
    directed = (quads << 16 | quads[:, [1, 2, 3, 0]]).ravel()
    return bool(
        len(np.unique(directed)) == len(directed)
        and ndimage.label(filled)[1] == ndimage.label(~np.pad(filled, 1))[1] == 1
        and np.bincount(quads.ravel()).max() < 6
    )


def _sprout(
    rng: Generator,
    cage: Cage,
    count: int,
    most_vertices: int,
    mirrored: bool,
    pull: Floats | None = None,
    longest: int = 3,
) -> None:
    """Tries to grow curved limbs from random faces, where there is room."""
    first_faces = len(cage.quads)
    for _ in range(count):
        face = int(rng.integers(pick(rng, [first_faces, first_faces, len(cage.quads)])))
        rings = int(rng.integers(2, longest + 1))
        centre, normal, radius = cage.frame(face)
        on_mirror = mirrored and abs(centre[0]) < 1e-9
        curl = rng.normal(0, 0.25, 3) + (0 if pull is None else pull)
        steps = unit(normal + np.arange(rings)[:, None] * curl * [not on_mirror, 1, 1])
        steps *= radius * rng.uniform(1.8, 3)
        steps[0] *= 0.6
        limb = Limb(steps, radius * np.geomspace(0.9, rng.uniform(0.55, 1.1), rings))
        clearance = (centre + np.cumsum(steps, axis=0))[:, 0] * np.sign(centre[0]) - limb.radii
        if (
            len(cage.vertices) + 8 * rings <= most_vertices
            and radius > 0.04 * np.ptp(cage.vertices, axis=0).max()
            and (on_mirror or not mirrored or clearance.min() > 0.3 * radius)
            and cage.has_room(face, limb)
        ):
            (cage.extrude_mirrored if mirrored else cage.extrude)(face, limb)
