"""Renders the sculptor's examples, in lots of objects that cover about as many cells."""

from typing import NamedTuple

import torch

from ...generate.image.cutouts import Cutouts, on_plain, used_cells
from .backdrop import photographed
from .camera import Camera
from .dice import Dice
from .lighting import draw_sun, lit
from .shelf import Shelf
from .studio import Studio
from .surfaces import see_surfaces
from .truth import Rays, trace


class Lot(NamedTuple):
    cutouts: Cutouts
    rays: Rays


@torch.no_grad()
def render_objects(shelf: Shelf, rays: int, dice: Dice) -> tuple[torch.Tensor, torch.Tensor, Rays]:
    """Pictures on plain backdrops, their cover, and their truth."""
    with torch.autocast(dice.device.type, enabled=False):
        faces = shelf.take(dice)
        camera = Camera.aim(faces, dice)
        seen = see_surfaces(faces, camera, dice)
        colour = lit(seen, faces, camera, draw_sun(camera, dice), dice)
        pictures = photographed(on_plain(colour, seen.cover), dice)
        return pictures, seen.cover, trace(faces, camera, rays, dice)


@torch.no_grad()
def render_lots(studio: Studio, size: int, rays: int, dice: Dice) -> list[Lot]:
    """Each picture is used twice: the second time mirrored, and with other colours."""
    pictures, cover, truth = render_objects(studio.shelf, rays, dice)
    lots, precision = [], studio.precision
    for chosen in used_cells(cover).sum((1, 2, 3)).argsort().split(size):
        plain = pictures[chosen], cover[chosen], Rays(*(values[chosen] for values in truth))
        mirrored = plain[0].flip(1, 3), plain[1].flip(3), plain[2].mirrored()
        for shown, covered, traced in (plain, mirrored):
            with torch.autocast(dice.device.type, enabled=False):
                cells, *maps = Cutouts.read(studio.dino, shown, covered)
            cutouts = Cutouts(cells, *(values.to(precision).contiguous() for values in maps))
            small = {name: getattr(traced, name).to(precision) for name in ("slices", "layers")}
            lots.append(Lot(cutouts, traced._replace(**small)))
    return lots
