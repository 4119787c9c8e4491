"""Chooses what to make examples of: which shape, seen how, with how many slots."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...errors import MeshFlowError
from ...generate.anchored.config import AnchoredConfig
from ...triangles import Triangles
from ..conditions import READY, SHARES, SHOW_HIDDEN, observe
from ..procedural import draw_subject
from ..procedural.choices import pick_by_share
from ..subject import Subject
from ..variations import Original, vary
from .examples import Example, make_examples, most_vertices

# Times the config's slots, and the share of batches that have so many.
SLOT_SHARES = {1 / 8: 0.02, 1 / 4: 0.05, 1 / 2: 0.16, 1: 0.68, 2: 0.06, 4: 0.03}
FEWEST_SLOTS, SIMPLEST_PROCEDURAL = 128, 80
# A cloud takes far longer to make than a new layout of slots on it, most of all if it is cleaned.
LAYOUTS = {condition: 4 if condition in READY else 8 for condition in SHARES}
DETAILED = 80  # Meshes with more vertices count twice.


def slot_shares(config: AnchoredConfig) -> dict[int, float]:
    shares = {int(scale * config.slots): share for scale, share in SLOT_SHARES.items()}
    return {n: share for n, share in shares.items() if n >= min(FEWEST_SLOTS, config.slots)}


@dataclass(frozen=True)
class Mixture:
    config: AnchoredConfig
    procedural_share: float

    def __call__(
        self, meshes: list[Triangles], rng: np.random.Generator
    ) -> Iterator[tuple[int, list[Example]]]:
        """Without end: a number of slots, and the examples of one cloud with so many."""
        originals = [Original(mesh) for mesh in meshes]
        sizes = np.array([len(mesh.vertices) for mesh in meshes])
        slot_weights = {slots: share / slots for slots, share in slot_shares(self.config).items()}
        condition_weights = {kind: share / LAYOUTS[kind] for kind, share in SHARES.items()}
        # Built-in shapes have more targets each, so their share is kept by counting.
        owed = dict.fromkeys(slot_weights, 0.0)
        while True:
            slots, condition = (
                pick_by_share(rng, slot_weights),
                pick_by_share(rng, condition_weights),
            )
            most = most_vertices(slots, self.config)
            # More slots than usual are only ever used for more vertices than usual.
            fewest = most // 4 if slots > self.config.slots else 0
            weights = (1 + (sizes > DETAILED)) * (sizes > fewest) * (sizes < 4 * most)
            is_procedural = self.procedural_share > 0 and (owed[slots] >= 0 or not weights.any())
            if is_procedural:
                surface, targets = draw_subject(rng, max(most, SIMPLEST_PROCEDURAL))
            elif weights.any():
                original = originals[rng.choice(len(sizes), p=weights / weights.sum())]
                is_whole = condition in SHOW_HIDDEN and rng.random() < 0.9
                surface, targets = vary(original.whole if is_whole else original.outside, most, rng)
            else:
                continue
            if not (targets := [t for t in targets if fewest < len(t.vertices) <= most]):
                continue
            try:
                observed = observe(surface, condition, slots, self.config.points_per_slot, rng)
            except MeshFlowError:  # Too little of it was seen.
                continue
            subject = Subject(surface, targets)
            examples = list(make_examples(subject, observed, LAYOUTS[condition], self.config, rng))
            owed[slots] += (self.procedural_share - is_procedural) * len(examples)
            yield slots, examples
