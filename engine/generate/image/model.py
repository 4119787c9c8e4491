"""The image model: finds the object in a picture, and gives the whole of its surface."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ...errors import MeshFlowError
from ...geometry import Floats
from ...picture import Picture
from ..vision import Dino, load_dino
from .colours import paint
from .folder import load_head
from .framing import Canvas, Window, box_of, without_specks
from .layout import LAYER_DEPTH, NEAREST
from .level_set import sample_level_set
from .network import Head, dino_tokens
from .solid import solid_field

POINTS = 20_000
MOST_LOOKS = 3
SPECK, CUT_OUT_SPECK = 0.04, 0.002  # Of the largest piece
FEWEST_PIXELS, LEAST_CONFIDENCE, FULLEST = 12, 0.75, 0.98
NO_OBJECT = (
    "The picture shows no clear object. Use one of a single object, on a plain or transparent "
    "background."
)


class Lifted(NamedTuple):
    """X is right, Z is up and the viewer is at -Y. The picture is centred, with a longer side of 1.

    The visible surface has a mean Y of about 0.
    """

    points: Floats
    normals: Floats  # Outward
    colours: Floats  # sRGB, from 0 to 1


class ImageModel:
    def __init__(self, head: Head, dino: Dino) -> None:
        self.head, self.dino = head, dino

    @classmethod
    def load(
        cls, head_folder: Path, dino_folder: Path, device: torch.device, precision: torch.dtype
    ) -> Self:
        """`precision` is DINO's. The head stays in fp32, as rounding would roughen the surface."""
        dino = load_dino(dino_folder, device, precision)
        return cls(load_head(head_folder, dino).to(device), dino)

    @torch.inference_mode()
    def lift(self, picture: Picture, rng: np.random.Generator) -> Lifted:
        canvas = Canvas(picture.pixels)
        wanted = canvas.first_window()
        for _ in range(MOST_LOOKS):
            window = wanted
            colours, mask, features = self._look(canvas, window)
            wanted = window.around(mask > 0.5)
            if canvas.is_cut_out or wanted.is_like(window):
                break
        is_whole = (mask > 0.5).mean() * window.side**2 > FULLEST * canvas.size.prod()
        if not canvas.is_cut_out and (is_whole or mask[mask > 0.5].mean() < LEAST_CONFIDENCE):
            raise MeshFlowError(NO_OBJECT)
        inside = self.head.along_rays(features)[0].sigmoid().cpu().numpy()
        spots, normals, colours = surface_of(colours, mask, inside, rng)
        return Lifted(canvas.place(window, spots), normals[:, [1, 2, 0]] * [1, 1, -1], colours)

    def _look(self, canvas: Canvas, window: Window) -> tuple[Floats, Floats, Tensor]:
        """A window's colours, its object's mask, and its rays' features."""
        colours, cover = canvas.cut(window)
        shown = torch.from_numpy(canvas.on_backdrop(colours, cover))
        pictures = shown.permute(2, 0, 1)[None].to(self.head.places)
        logits, features = self.head(pictures, dino_tokens(self.dino, pictures))
        if canvas.is_cut_out:
            mask = without_specks(cover, CUT_OUT_SPECK)
        else:
            mask = without_specks(logits[0].sigmoid().cpu().numpy() * cover, SPECK)
        if (mask > 0.5).sum() < FEWEST_PIXELS:
            raise MeshFlowError(NO_OBJECT)
        return colours, mask, features[0]


def surface_of(
    picture: Floats, mask: Floats, inside: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Points, normals and colours, along the square's rows, columns and depth, in its pixels."""
    low, high = box_of(mask > 0.5)
    span = (high - low).max()
    cell = np.array([1, 1, LAYER_DEPTH * span])
    field = solid_field(mask, inside)
    if field.max() <= 0:
        raise MeshFlowError(NO_OBJECT)
    places, normals = sample_level_set(field, cell, POINTS, rng)
    spots = places - cell  # The field has a margin.
    front = (field[1:-1, 1:-1, 1:] > 0).argmax(2) * cell[2]
    colours = paint(picture, mask > 0.5, front, spots)
    spots[:, 2] += (NEAREST + LAYER_DEPTH / 2) * span
    return spots, normals, colours
