"""Figures and a sheet of pictures, for following a run."""

import io
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from ...files.write import write_atomically
from ...generate.image.layout import RAYS
from ...generate.image.network import Head
from .examples import Examples

SHOWN = 16


def review(head: Head, examples: Examples, tokens: Tensor, path: Path) -> dict[str, float]:
    """The examples must have all their rays.

    The sheet's rows are the picture, the mask, the normals, and the side view as guessed and true.
    """
    logits, features = head(examples.pictures, tokens)
    layers, hints = head.along_rays(features)
    order = examples.rays.pixel.argsort(1)[..., None]
    inside, true_hints, is_hit = (
        values.take_along_dim(order, 1).unflatten(1, (RAYS, RAYS))
        for values in (examples.rays.inside, examples.rays.hints, examples.rays.is_hit[..., None])
    )
    guessed, true = (layers > 0) & is_hit, (inside > 0.5) & is_hit
    normals = ((hints[..., 2:] + 1) / 2 * is_hit).permute(0, 3, 1, 2)
    rows = [examples.pictures, logits.sigmoid()[:, None], normals, _side(guessed), _side(true)]
    _save_sheet([row[:SHOWN] for row in rows], path)
    errors = (hints - true_hints).abs()[is_hit[..., 0]].mean(0).tolist()
    return {
        "mask_iou": _overlap(logits > 0, examples.mask > 0.5),
        "volume_iou": _overlap(guessed, true),
        "front_error": errors[0],
        "back_error": errors[1],
    }


def _overlap(a: Tensor, b: Tensor) -> float:
    return (((a & b).flatten(1).sum(1) + 1) / ((a | b).flatten(1).sum(1) + 1)).mean().item()


def _side(solid: Tensor) -> Tensor:
    """From the right, brighter where nearer."""
    return (solid * torch.linspace(0.2, 1, RAYS, device=solid.device)[:, None]).amax(2)[:, None]


def _save_sheet(rows: list[Tensor], path: Path) -> None:
    tiles = [
        F.interpolate(row.float(), (RAYS, RAYS), mode="area").expand(-1, 3, -1, -1) for row in rows
    ]
    sheet = torch.stack(tiles).permute(0, 3, 1, 4, 2).flatten(2, 3).flatten(0, 1)
    file = io.BytesIO()
    Image.fromarray((255 * sheet.clamp(0, 1)).byte().cpu().numpy()).save(file, "PNG")
    write_atomically(path, file.getvalue())
