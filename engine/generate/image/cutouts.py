"""What the sculptor reads of an object that has been cut out of its picture."""

from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from ..vision import Dino
from .layers import brightness_and_contrast, dino_tokens
from .layout import CELL

PALE, DARK = 0.7, 0.1
CELL_STEP = 16  # Counts are rounded up to it, so that training meets few sizes.


class Cutouts(NamedTuple):
    """Most of a square is empty, and only the cells on and round the object are paid for."""

    cells: Tensor  # (b, t): row * CELLS + column
    tokens: Tensor  # (b, t, c)
    detail: Tensor  # (b, SIZE, SIZE, 3): brightness, contrast and cover

    @classmethod
    def read(cls, dino: Dino, pictures: Tensor, cover: Tensor) -> Self:
        """From (b, 3, SIZE, SIZE) pictures `on_plain`, and their (b, 1, SIZE, SIZE) cover."""
        used = used_cells(cover)
        count = max(1, -(-int(used.sum((1, 2, 3)).max()) // CELL_STEP)) * CELL_STEP
        nearness = used + F.avg_pool2d(F.avg_pool2d(used, 3, 1, 1), 3, 1, 1)
        cells = nearness.flatten(1).argsort(dim=1, descending=True, stable=True)[:, :count]
        brightness, contrast = brightness_and_contrast(pictures)
        detail = torch.cat([(2 * brightness + 1.5) * cover, contrast * cover, 2 * cover - 1], 1)
        return cls(cells, dino_tokens(dino, pictures, cells), detail.permute(0, 2, 3, 1))


def used_cells(cover: Tensor) -> Tensor:
    """(b, 1, CELLS, CELLS), with 1 where there is some of the object."""
    return (F.max_pool2d(cover, CELL) > 0.25).float()


def on_plain(colours: Tensor, cover: Tensor) -> Tensor:
    """Lays objects on white, or on near black if they are pale."""
    total = (colours * cover).mean((1, 2, 3), keepdim=True)
    is_pale = total > PALE * cover.mean((1, 2, 3), keepdim=True)
    return torch.where(is_pale, DARK, 1.0).lerp(colours, cover)
