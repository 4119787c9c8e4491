"""What lies behind an object, and what a camera and a crop do to the picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...generate.image.layout import PADDING, SIZE
from .camera import pixel_places
from .dice import Dice
from .lighting import blurred

PLAIN = 0.35  # Includes pictures with alpha, which are laid on one colour.


def composed(colour: Tensor, cover: Tensor, ground: Tensor, dice: Dice) -> Tensor:
    """Lays (b, 3, SIZE, SIZE) objects on backdrops, which keep `ground` of their light."""
    typical = (colour * cover).sum((2, 3)) / cover.sum((2, 3)).clamp(min=1)
    base = dice.colours().where(dice.chance(0.85, 1), typical + dice.normal(0.08, 3))
    base = base.where(dice.chance(0.7, 1), dice.uniform(-0.3, 1.8, 1)).clamp(0, 1)[..., None, None]
    is_plain = dice.chance(PLAIN, 1, 1, 1)
    backdrop = base.where(is_plain, _cluttered(_scenery(base, dice), colour, cover, dice))
    has_ground = dice.uniform(0, 1, 1, 1, 1) < 0.7 - 0.35 * is_plain
    return (backdrop * ground.where(has_ground, 1)).lerp(colour, cover).clamp(0, 1)


def photographed(pictures: Tensor, dice: Dice) -> Tensor:
    """Adds blur, sharpening, noise and greyness."""
    coarse = F.interpolate(F.avg_pool2d(pictures, 4), SIZE, mode="bilinear")
    pictures = pictures.lerp(blurred(pictures, 3), dice.uniform(-0.4, 1, 1, 1, 1))
    pictures = pictures.lerp(coarse, dice.sometimes(0.08, dice.uniform(0.3, 1, 1, 1, 1)))
    pictures = pictures.lerp(pictures.mean(1, keepdim=True), dice.chance(0.06, 1, 1, 1).float())
    grain = dice.sometimes(0.5, dice.ratio(0.002, 0.03, 1, 1, 1))
    return pictures.addcmul(grain, dice.normal(1, 1, SIZE, SIZE)).clamp(0, 1).nan_to_num()


def padded(pictures: Tensor, cover: Tensor, dice: Dice) -> Tensor:
    """Adds the grey that lies beyond the edges of a picture that is not square."""
    steps = pixel_places(SIZE, dice.device)[0][0]
    kept = []
    for is_used in (cover.amax(3)[:, 0] > 0, cover.amax(2)[:, 0] > 0):
        first = steps.where(is_used, 0).amin(1, keepdim=True)
        last = steps.where(is_used, 0).amax(1, keepdim=True)
        margins = dice.uniform(0, 0.7, 2) + 2 * dice.chance(0.65, 1)
        kept.append((steps >= first - margins[:, :1]) & (steps <= last + margins[:, 1:]))
    return pictures.where(kept[0][:, None, :, None] & kept[1][:, None, None], PADDING)


def _scenery(base: Tensor, dice: Dice) -> Tensor:
    """A floor and a wall, panels, blotches and grain, in any mix."""
    places = torch.stack(pixel_places(SIZE, dice.device))

    def tinted(scene: Tensor, share: Tensor, probability: float) -> Tensor:
        strength = dice.sometimes(probability, dice.uniform(0.1, 1, 1, 1, 1))
        return scene.lerp(dice.colours()[..., None, None], share * strength)

    def noise(lowest: float, highest: float) -> Tensor:
        matrix = dice.normal(1, 2, 2) * dice.ratio(lowest, highest, 2, 1)
        grid = torch.einsum("bjk,khw->bhwj", matrix, places) + dice.uniform(-1, 1, 1, 1, 2)
        return F.grid_sample(dice.normal(1, 1, 32, 32), grid, "bilinear", "reflection", False)

    def beyond(direction: Tensor) -> Tensor:
        side = torch.einsum("bk,khw->bhw", direction, places) + dice.uniform(-0.8, 0.8, 1, 1)
        return (side * dice.ratio(8, 300, 1, 1)).sigmoid()[:, None]

    level = torch.stack([dice.sometimes(0.5, dice.normal(0.25)), dice.uniform(0.9, 1.1)], 1)
    scene = tinted(base, (noise(0.01, 0.05) + 0.5).sigmoid(), 0.6)
    scene = tinted(scene, (noise(0.05, 0.5) * dice.ratio(1, 20, 1, 1, 1) - 2).sigmoid(), 0.25)
    for _ in range(2):
        scene = tinted(scene, beyond(dice.normal(1, 2)) * beyond(dice.normal(1, 2)), 0.2)
    floor = beyond(-level)
    scene = tinted(scene, floor, 0.55)
    grainy = floor.where(dice.chance(0.5, 1, 1, 1), 1) * dice.uniform(0, 0.18, 1, 1, 1)
    return scene * (1 + dice.sometimes(0.45, grainy) * noise(0.1, 4))


def _cluttered(scene: Tensor, colour: Tensor, cover: Tensor, dice: Dice) -> Tensor:
    """Adds the objects of other pictures, where they cannot be taken for this one's."""
    across, up = pixel_places(SIZE, dice.device)
    places = torch.stack([across, -up], -1)
    objects = F.avg_pool2d(torch.cat([colour * cover, cover], 1), 2)

    def behind(scene: Tensor, others: Tensor, grid: Tensor, padding: str, share: Tensor) -> Tensor:
        others = F.grid_sample(others, grid, "bilinear", padding, False) * share
        return scene * (1 - others[:, 3:]) + others[:, :3]

    # Out of focus, or too large for the frame
    zoom = dice.ratio(0.4, 1.8, 1, 1, 1)
    others = objects.where(zoom < 0.75, blurred(objects, 7)).roll(1, 0)
    grid = places * zoom + dice.uniform(-1, 1, 1, 1, 2)
    strength = dice.sometimes(0.25, dice.uniform(0.3, 1, 1, 1, 1))
    scene = behind(scene, others, grid, "reflection", strength)

    # Sharp, but smaller, and off to the sides
    span = cover.amax(2).mean(2).maximum(cover.amax(3).mean(2))[..., None, None]
    is_busy = dice.chance(0.35, 1, 1, 1) & (span > 0.4)
    for step in (2, 3):
        angle = dice.normal(1.2, 1, 1)
        centre = torch.stack([angle.sin(), -angle.cos()], -1) * dice.uniform(0.55, 1.3, 1, 1, 1)
        grid = (places - centre) / (span.clamp(min=0.4) * dice.uniform(0.25, 0.7, 1, 1, 1))
        scene = behind(scene, objects.roll(step, 0), grid, "zeros", is_busy)
    return scene
