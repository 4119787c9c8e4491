"""Machined parts, furniture and buildings, as unions and differences of simple solids."""

from collections.abc import Iterable
from itertools import product

import numpy as np
from manifold3d import CrossSection, Manifold, OpType
from numpy.random import Generator
from numpy.typing import ArrayLike

from ...geometry import Floats
from .choices import pick, spread
from .prisms import Design, filleted, rectangle
from .quads import circle

SIGNS = np.array(list(product([-1, 1], repeat=3)))


def bevelled_box(rng: Generator) -> Design:
    half = np.array([1, spread(rng, 0.3, 1), spread(rng, 0.2, 1)])[rng.permutation(3)]
    bevel, is_round = min(spread(rng, 0.06, 0.35), half.min() * 0.7), rng.random() < 0.6
    pocket, depth = (half[:2] - bevel) * rng.uniform(0.5, 0.85), half[2] * rng.uniform(-1.5, 0.6)
    has_pocket = rng.random() < 0.5 and pocket.min() > 0.1

    def design(detail: int) -> Manifold:
        cuts = max(1, min(detail, int(bevel / 0.022) * (1 + (detail > 8)), 8)) if is_round else 1
        # Steps between the axes, which give every edge the same even arc.
        steps = np.array(
            [(i, j, cuts - i - j) for i in range(cuts + 1) for j in range(cuts + 1 - i)]
        )
        spokes = np.sin(steps * np.pi / 2 / cuts)
        spokes /= np.linalg.norm(spokes, axis=1, keepdims=True)
        corner = half + bevel * (spokes - 1) if detail else half[None]
        solid = Manifold.hull_points((SIGNS[:, None] * corner).reshape(-1, 3))
        return solid - _box([*-pocket, depth], [*pocket, 2]) if has_pocket else solid

    return design


def plate(rng: Generator) -> Design:
    """Plates, flanges and brackets, with bolt holes and a boss or a slot."""
    thick, hole, is_disc = spread(rng, 0.06, 0.35), rng.uniform(0.08, 0.14), rng.random() < 0.35
    deep, fillet = rng.uniform(1, 2), pick(rng, [0, 0.15, 0.25])
    bolts = rectangle(1.5, deep - 0.5) if rng.random() < 0.6 else circle(2) * 0.75
    bolts = circle(int(rng.integers(3, 7))) * 0.75 if is_disc else bolts
    middle, boss = pick(rng, ["boss", "boss", "slot", "bore"]), rng.uniform(0.3, 0.42)
    tall, has_wall = spread(rng, 0.2, 1), not is_disc and rng.random() < 0.4

    def design(detail: int) -> Manifold:
        sides = 4 * max(detail, 2)
        outline = circle(2 * sides) if is_disc else filleted(rectangle(2, deep), fillet, detail)
        if has_wall:
            outline = np.vstack([outline[outline[:, 1] < 0], [[1, deep / 2], [-1, deep / 2]]])
            outline = CrossSection.hull_points(outline).to_polygons()[0]
        small = circle(min(sides, 16) if detail < 8 else 32) * hole
        cuts = [small + bolt for bolt in bolts] if detail else []
        slot = filleted(rectangle(0.8, boss + 0.1), 0.15, detail)
        cuts.append(slot if middle == "slot" else circle(sides) * boss * 0.7)
        solid = CrossSection([outline, *(cut[::-1] for cut in cuts)]).extrude(thick)
        if middle == "boss":
            solid += CrossSection([circle(sides) * boss, cuts[-1][::-1]]).extrude(thick + tall)
        if has_wall:
            solid += _box([-1, deep / 2 - 0.02, 0], [1, deep / 2 + thick, thick + 0.3 + tall])
        return solid

    return design


def furniture(rng: Generator) -> Design:
    """Tables, chairs, stools and racks."""
    x, y, tall = spread(rng, 0.45, 1), spread(rng, 0.4, 0.7), spread(rng, 0.7, 1.6)
    leg, top, lip = spread(rng, 0.06, 0.18), spread(rng, 0.05, 0.16), pick(rng, [0, 0.06, 0.12])
    back, rail = pick(rng, [0, spread(rng, 0.7, 1.1)]), tall * rng.uniform(0.2, 0.5)
    boxes = [([-x - lip, -y - lip, tall], [x + lip, y + lip, tall + top])]
    boxes.append(([x - leg, y - leg, 0], [x, y, tall]))
    if rng.random() < 0.5:
        boxes.append(([x - leg, -y, rail], [x, y, rail + leg]))
    if rng.random() < 0.4:
        boxes.append(([-x, pick(rng, [-y, y - leg]), rail], [x, y, rail + leg]))
    solid = _union(_box(*box) for box in boxes)
    solid += solid.mirror((0, 1, 0))
    if back:
        bars = np.linspace(tall + top, tall + back, rng.integers(2, 5))[1:]
        solid += _box([x - leg, y - leg, tall], [x, y, bars[-1]])
        solid += _union(_box([-x, y - leg, z - 0.12], [x, y, z]) for z in bars)
    solid += solid.mirror((1, 0, 0))
    return lambda detail: solid


def frame(rng: Generator) -> Design:
    """Ladders, grilles, shelves and scaffolds."""
    bays = np.array([rng.integers(1, 4), pick(rng, [0, 0, 1]), rng.integers(1, 5)])
    bay = rng.uniform(0.5, 1, 3)
    rod = (bays * bay).max() * spread(rng, 0.025, 0.07)
    is_shelved, overhang = rng.random() < 0.35, pick(rng, [0, 0, 0.25])
    deep = rng.uniform(0.3, 0.6) if is_shelved and not bays[1] else rod
    rods = []
    for axis in range(3):
        for place in product(*(range(1 if i == axis else n + 1) for i, n in enumerate(bays))):
            low, along = np.array(place) * bay, np.eye(3)[axis]
            beyond = along * overhang * (axis == 2)
            rods.append(_box(low - beyond, low + along * bays * bay + [rod, deep, rod] + beyond))
    solid = _union(rods)
    return lambda detail: solid


def building(rng: Generator) -> Design:
    """Houses, cabinets and crates, with rows of inset panels."""
    x, y, tall = _snapped([1, spread(rng, 0.4, 1), spread(rng, 0.9, 2.4)])
    solid, roof, eave = _box([-x, -y, 0], [x, y, tall]), rng.random(), pick(rng, [0, 0.1])
    if roof < 0.4:
        eaves = np.column_stack([rectangle(2 * (x + eave), 2 * (y + eave)), np.full(4, tall)])
        ridge = eaves * [pick(rng, [1, 0.5]), pick(rng, [0, 0, 0.5]), 1]
        solid += Manifold.hull_points(np.vstack([eaves, ridge + np.array([0, 0, y * 0.8])]))
    elif roof < 0.75:
        rim = np.array([x, y]) + pick(rng, [0.08, -0.2])
        solid += _box([*-rim, tall], [*rim, tall + spread(rng, 0.08, 0.5)])
    columns, rows, inset = rng.integers(1, 5), rng.integers(1, 4), spread(rng, 0.04, 0.15)
    cell = np.array([2 * x / columns, 0, tall / rows])
    border = cell * rng.uniform(0.14, 0.28)
    lows = [cell * [i, 0, j] + [-x, -y - 1, 0] for i in range(columns) for j in range(rows)]
    panels = _union(_box(low + border, low + cell - border + [0, 1 + inset, 0]) for low in lows)
    if rng.random() < 0.5:
        panels += panels.mirror((0, 1, 0))
    detailed = solid - panels
    return lambda detail: detailed if detail else solid


def stairs(rng: Generator) -> Design:
    """Flights of steps and plinths."""
    count, rise, wide = int(rng.integers(2, 8)), rng.uniform(0.4, 1), spread(rng, 0.5, 1.2)
    shrink = np.array(pick(rng, [[0, 1, 0, 0], [1, 1, 1, 0], [1, 1, 1, 1], [1, 1, 0, 0]]))
    tread = (0.8 if shrink.sum() > 1 else 1.6) * min(wide, 1) / count
    steps = []
    for step in range(count):
        left, front, right, rear = np.array([wide, 1, wide, 1]) - shrink * tread * step
        steps.append(_box([-left, -front, 0], [right, rear, (step + 1) * tread * rise * 1.5]))
    solid = _union(steps)
    return lambda detail: solid


def _box(low: ArrayLike, high: ArrayLike) -> Manifold:
    start, end = _snapped(low), _snapped(high)
    return Manifold.cube(tuple(end - start)).translate(tuple(start))


def _snapped(lengths: ArrayLike) -> Floats:
    """On a binary grid sums are exact, so faces that should be flush are."""
    return np.rint(np.asarray(lengths, np.float64) * 1024) / 1024


def _union(solids: Iterable[Manifold]) -> Manifold:
    return Manifold.batch_boolean(list(solids), OpType.Add)
