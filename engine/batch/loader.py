"""Loads the engine that a command asks for, in this process or in another."""

import gc
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .ranks import Rank
from .recipe import Recipe

if TYPE_CHECKING:
    from ..pipeline import Engine


@dataclass(frozen=True)
class Loader:
    recipe: Recipe
    device: str
    rank: Rank = field(default_factory=Rank)

    def load(self) -> "Engine":
        """Leaves all objects frozen, as searching those of torch for garbage is slow."""
        gc.disable()
        try:
            from ..pipeline import Engine

            recipe, device = self.recipe, self.rank.device(self.device)
            return Engine.load(recipe.model, device, recipe.image_model, recipe.dino)
        finally:
            gc.freeze()
            gc.enable()
