"""Loads the engine that a command asks for, in this process or in another."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..collector import lasting_objects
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
        with lasting_objects():
            from ..pipeline import Engine

            recipe, device = self.recipe, self.rank.device(self.device)
            return Engine.load(recipe.model, device, recipe.image_model, recipe.dino)
