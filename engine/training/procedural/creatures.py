"""Cages of beasts, people, birds and fish. They face +y, and their trunks have a radius near 1."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from ...geometry import Floats, unit
from .body import Body, Section, Side
from .cage import Cage, Limb
from .choices import pick, spread

OUT, AHEAD, UP = np.eye(3)
UPRIGHT = np.pi / 2
POSED_SHARE = 0.25


def beast(rng: Generator, most_vertices: int) -> Cage:
    long, slim, rise = spread(rng, 0.6, 1.5), rng.uniform(0.75, 1.2), rng.uniform(0.1, 1.2)
    girth = rng.uniform(0.85, 1.15, 4) * [0.8, 1, 1, 0.95]
    trunk = [
        Section(s, 0, g * slim, g) for s, g in zip([0, 1.1, long * 1.4, 1.1], girth, strict=True)
    ]
    head, snout = spread(rng, 0.6, 1.3), rng.uniform(0.35, 0.8)
    neck = min(head, 1) * rng.uniform(0.6, 0.9)
    look = rise * 0.5 - rng.uniform(0.1, 0.6)
    sections = [
        *trunk,
        Section(spread(rng, 0.6, 1.2), rise, neck * slim, neck),
        Section(spread(rng, 0.4, 1.8), (rise + look) / 2, head * 0.9, head * 0.9),
        Section(head * 0.85, look, head * 0.9, head * 0.9),
        Section(head * 0.5, look, head * snout, head * snout),
    ]
    if rng.random() < 0.7:
        sections.append(Section(head * spread(rng, 0.4, 1.2), look, *[head * snout * 0.85] * 2))
    body = Body(sections)
    tall, thick, posed = spread(rng, 0.6, 2.8), spread(rng, 0.28, 0.56) * slim, _is_posed(rng)
    splay, taper = spread(rng, 0.03, 0.4), rng.uniform(0.65, 1)
    has_feet = tall > 1 and rng.random() < 0.4
    for section, knee in ((0, -0.18), (2, 0.08)):
        legs = []
        for swing in rng.uniform(-0.3, 0.3, 2) * posed / max(tall / 1.5, 1):
            shin = np.array([splay * 0.3, swing + knee, -1]) * tall / 2
            steps = [[0.15, 0, -0.45], np.array([splay, swing - knee, -1]) * tall / 2, shin]
            radii = thick * np.array([1.15, taper, taper * 0.9])
            legs.append(_with_foot(Limb(np.array(steps), radii), has_feet))
        body.extrude_mirrored(body.face(Side.LOWER, section), *legs)
    extras = [
        (0.8, Side.UPPER, 5, head, OUT * rng.uniform(0, 1) + UP * rng.uniform(-0.2, 1)),
        (0.75, Side.END, 0, spread(rng, 1, 2.5), UP * rng.uniform(-1, 1)),
        (0.15, Side.BACK, 6, head * 0.8, UP),
        (0.1, Side.BACK, 1, 1, -AHEAD),
    ]
    if rng.random() < 0.1:
        _add_wings(rng, body, body.face(Side.UPPER, 2), UP)
    _add_extras(rng, body, extras, most_vertices)
    return body


def person(rng: Generator, most_vertices: int) -> Cage:
    deep, tall, head = rng.uniform(0.6, 0.95), spread(rng, 0.55, 1.2), spread(rng, 0.6, 1.6)
    waist, chest, stoop = rng.uniform(0.7, 1.3), rng.uniform(0.85, 1.2), rng.uniform(0, 0.2)
    neck = rng.uniform(0.35, 0.55) * head**0.5
    body = Body(
        [
            Section(0, UPRIGHT, 1, deep * 0.9),
            Section(tall, UPRIGHT, waist, deep * waist),
            Section(tall * 0.8, UPRIGHT - stoop, chest, deep * chest),
            Section(0.75, UPRIGHT - stoop, chest * 0.95, deep * 0.85),
            Section(0.35, UPRIGHT - stoop, neck, neck),
            Section(0.3 + 0.15 * head, UPRIGHT, head * 0.85, head * 0.9),
            Section(head * rng.uniform(0.6, 0.9), UPRIGHT, head, head),
            Section(head * 0.65, UPRIGHT, head * 0.65, head * 0.65),
        ]
    )
    posed, long = _is_posed(rng), spread(rng, 0.45, 1.7)
    thick, stance, has_feet = rng.uniform(0.34, 0.47), rng.uniform(0.05, 0.25), rng.random() < 0.8
    reach, droop, hand = long**0.5 * rng.uniform(0.8, 1.2), rng.uniform(-0.3, 1), rng.random() < 0.7
    legs, arms = [], []
    for swing, lift, bend in rng.uniform(-1, 1, (2, 3)) * posed:
        thigh, shin = ([stance, swing * 0.4 + knee, -1] for knee in (0.08, -0.1 - abs(bend) * 0.3))
        steps = np.array([[0, 0, -0.5], np.multiply(thigh, long), np.multiply(shin, long)])
        legs.append(_with_foot(Limb(steps, thick * np.array([1, 0.85, 0.7])), has_feet))
        angle = min(droop + lift * 0.8, 1)
        upper = np.cos(angle) * OUT - np.sin(angle) * UP - swing * 0.4 * AHEAD
        fore = unit(upper + AHEAD * (0.15 + abs(bend)))
        steps = np.array([OUT * 0.4, upper * reach, fore * reach * 0.9, fore * 0.3, fore * 0.5])
        radii = thick * np.array([0.85, 0.7, 0.6, 0.9, 0.75])
        arms.append(Limb(steps[: 3 + 2 * hand], radii[: 3 + 2 * hand]))
    body.extrude_mirrored(body.face(Side.BESIDE_END, 0), *legs)
    body.extrude_mirrored(body.face(Side.FLANK, 2), *arms)
    extras = [
        (0.5, Side.FLANK, pick(rng, [5, 6]), head * 0.8, UP * rng.uniform(0, 1.5)),
        (0.4, Side.BELLY, 5, head * 0.6, UP * rng.uniform(-0.5, 0.3)),
        (0.25, Side.BACK, 0, spread(rng, 1, 2.2), UP * rng.uniform(-1, 0.5)),
    ]
    _add_extras(rng, body, extras, most_vertices)
    return body


def bird(rng: Generator, most_vertices: int) -> Cage:
    lean, head, neck = rng.uniform(0, 1.1), spread(rng, 0.5, 0.85), rng.uniform(0.4, 0.6)
    rise = min(lean + rng.uniform(0.2, 0.8), 1.3)
    body = Body(
        [
            Section(0, lean - 0.3, rng.uniform(0.35, 0.8), 0.25),
            Section(spread(rng, 0.6, 1.4), lean, 0.75, 0.7),
            Section(0.8, lean, 1, 1),
            Section(1, (lean + rise) / 2, 0.9, 0.9),
            Section(0.7, rise, neck, neck),
            Section(spread(rng, 0.4, 1.6), rise * 0.6, head, head),
            Section(head, rise * 0.2, head * 0.8, head * 0.8),
            Section(head * 0.4, 0, head * 0.45, head * 0.35),
            Section(spread(rng, 0.3, 1), -0.1, head * 0.3, head * 0.25),
        ]
    )
    if rng.random() < 0.7:
        _add_wings(rng, body, body.face(Side.FLANK, 2), UP * rng.uniform(-0.5, 0.8))
    if rng.random() < 0.6 and len(body.vertices) + 32 <= most_vertices:
        steps = np.array([[0.05, 0.15, -0.35], [0.05, 0.1, -spread(rng, 0.6, 1.5)]])
        leg = _with_foot(Limb(steps, np.array([0.27, 0.18])), True)
        body.extrude_mirrored(body.face(Side.LOWER, 1), leg)
    return body


def fish(rng: Generator, most_vertices: int) -> Cage:
    wide, long, arch = spread(rng, 0.45, 1.3), spread(rng, 0.7, 1.5), rng.uniform(-0.12, 0.12)
    fin = np.array([0.16, rng.uniform(0.9, 1.6)])[:: pick(rng, [1, 1, -1])]
    girths = [0.35, rng.uniform(0.6, 0.9), 1, rng.uniform(0.8, 1), rng.uniform(0.3, 0.6)]
    sections = [Section(0, 3 * arch, *fin)]
    sections += [Section(long, arch * (2 - i), g * wide, g) for i, g in enumerate(girths)]
    body = Body(sections)
    for side, section, share in ((Side.BACK, 2, 0.8), (pick(rng, [Side.FLANK, Side.LOWER]), 3, 1)):
        face = body.face(side, section)
        if rng.random() < share and len(body.vertices) + 16 <= most_vertices:
            normal = body.frame(face)[1]
            steps = np.array([normal * 0.35, (normal - AHEAD * 0.7) * spread(rng, 0.5, 1.2)])
            flat = unit(np.cross(normal, AHEAD)) * 0.6
            body.extrude_mirrored(face, Limb(steps, np.array([0.4, 0.28]), flat))
    return body


def _is_posed(rng: Generator) -> bool:
    return rng.random() < POSED_SHARE


def _with_foot(leg: Limb, has_foot: bool) -> Limb:
    if not has_foot:
        return leg
    ankle = leg.radii[-1]
    steps = np.vstack([leg.steps, ankle * np.array([[0, 0.7, -1.6], [0, 2.6, -0.3]])])
    return Limb(steps, np.append(leg.radii, [ankle * 1.1, ankle]))


def _add_wings(rng: Generator, body: Body, face: int, lift: Floats) -> None:
    span, outward = spread(rng, 0.8, 1.6), unit(OUT + lift)
    sweep = outward - AHEAD * rng.uniform(0.1, 0.7)
    steps = np.array([body.frame(face)[1] * 0.4, outward * span, sweep * span])
    radii = np.array([0.45, rng.uniform(0.55, 0.8), 0.4])
    body.extrude_mirrored(face, Limb(steps, radii, unit(np.cross(outward, AHEAD)) * 0.68))


def _add_extras(
    rng: Generator,
    body: Body,
    extras: Sequence[tuple[float, Side, int, float, Floats]],
    most_vertices: int,
) -> None:
    """Ears, horns, noses and tails, each given by its chance, place, size and curl."""
    for chance, side, section, size, curl in extras:
        if rng.random() > chance or len(body.vertices) + 24 > most_vertices:
            continue
        face = body.face(side, section)
        _, normal, radius = body.frame(face)
        profile = np.array(pick(rng, [[0.9, 0.75, 0.5], [0.8, 1.2, 0.7], [0.9, 0.6], [0.8, 0.9]]))
        turns = np.arange(len(profile))[:, None] * 0.5
        steps = unit(normal + curl * turns) * size * spread(rng, 0.35, 0.7)
        steps[0] *= 0.6
        is_ear = side in (Side.UPPER, Side.FLANK) and rng.random() < 0.6
        limb = Limb(steps, profile * min(radius, 0.3), AHEAD * 0.4 if is_ear else None)
        if body.has_room(face, limb):
            body.extrude_mirrored(face, limb)
