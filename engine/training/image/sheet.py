"""A figure and a sheet of pictures, for following a run."""

import io
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ...files.write import write_atomically
from ...generate.image.layout import RAYS

SHOWN = 16


def overlap(a: Tensor, b: Tensor) -> float:
    return (((a & b).flatten(1).sum(1) + 1) / ((a | b).flatten(1).sum(1) + 1)).mean().item()


def save_sheet(rows: list[Tensor], path: Path) -> None:
    """Each row is a batch of maps, with one channel or three."""
    tiles = [
        F.interpolate(row.float(), (RAYS, RAYS), mode="area").expand(-1, 3, -1, -1) for row in rows
    ]
    sheet = torch.stack(tiles).permute(0, 3, 1, 4, 2).flatten(2, 3).flatten(0, 1)
    file = io.BytesIO()
    Image.fromarray((255 * sheet.clamp(0, 1)).byte().cpu().numpy()).save(file, "PNG")
    write_atomically(path, file.getvalue())
