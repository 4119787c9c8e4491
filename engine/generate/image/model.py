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
from .cutouts import on_plain
from .folder import has_sculptor, load_head, load_sculptor
from .framing import Canvas, Window
from .head import Head
from .keying import keyed
from .layers import dino_tokens
from .layout import LAYER_DEPTH, NEAREST, PADDING
from .level_set import sample_level_set
from .masks import box_of, firm, without_specks
from .sculptor import Sculptor
from .solid import solid_field
from .volume import sculpt

POINTS = 20_000
MOST_LOOKS = 3
SPECK, CUT_OUT_SPECK = 0.04, 0.002  # Of the largest piece
FEWEST_PIXELS, LEAST_CONFIDENCE, FULLEST = 12, 0.8, 0.98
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


class View(NamedTuple):
    """A square that frames the object."""

    window: Window
    colours: Floats
    cover: Floats  # How much of each pixel the picture covers
    mask: Floats  # And how much the object does


class ImageModel:
    def __init__(self, head: Head, sculptor: Sculptor | None, dino: Dino) -> None:
        self.head, self.sculptor, self.dino = head, sculptor, dino

    @classmethod
    def load(
        cls, folder: Path, dino_folder: Path, device: torch.device, precision: torch.dtype
    ) -> Self:
        """`precision` is DINO's. The others stay in fp32, as rounding would roughen the surface."""
        dino = load_dino(dino_folder, device, precision)
        head = load_head(folder, dino).to(device)
        sculptor = load_sculptor(folder, dino).to(device) if has_sculptor(folder) else None
        return cls(head, sculptor, dino)

    @torch.inference_mode()
    def lift(self, picture: Picture, rng: np.random.Generator) -> Lifted:
        canvas = Canvas(picture.pixels)
        view = self._cut_out(canvas) if canvas.is_cut_out else self._find(canvas)
        inside = self._volume(view, canvas).cpu().numpy()
        spots, normals, colours = surface_of(view.colours, view.mask, inside, rng)
        return Lifted(canvas.place(view.window, spots), normals[:, [1, 2, 0]] * [1, 1, -1], colours)

    def _cut_out(self, canvas: Canvas) -> View:
        colours, cover = canvas.cut(window := canvas.first_window())
        return _checked(View(window, colours, cover, without_specks(cover, CUT_OUT_SPECK)))

    def _find(self, canvas: Canvas) -> View:
        """Looks again, more closely, until the object is framed as in training."""
        wanted = canvas.first_window()
        for _ in range(MOST_LOOKS):
            colours, cover = canvas.cut(window := wanted)
            chances = self._look(colours, cover, canvas)[0][0].sigmoid().cpu().numpy()
            mask = np.maximum(chances, keyed(colours, canvas.backdrop)) * cover
            view = _checked(View(window, colours, cover, without_specks(firm(mask), SPECK)))
            wanted = window.around(is_object := view.mask > 0.5)
            if wanted.is_like(window):
                break
        is_whole = is_object.mean() * window.side**2 > FULLEST * canvas.size.prod()
        found = chances[is_object & (chances > 0.5)]
        if is_whole or found.sum() <= LEAST_CONFIDENCE * len(found):
            raise MeshFlowError(NO_OBJECT)
        return view

    def _look(self, colours: Floats, cover: Floats, canvas: Canvas) -> tuple[Tensor, Tensor]:
        maps = self._maps(colours, cover)
        pictures = on_plain(*maps) if canvas.is_cut_out else PADDING + (maps[0] - PADDING) * maps[1]
        logits, features = self.head(pictures, dino_tokens(self.dino, pictures))
        return logits, features

    def _volume(self, view: View, canvas: Canvas) -> Tensor:
        if self.sculptor is None:
            return self.head.volume(self._look(view.colours, view.cover, canvas)[1][0])
        return sculpt(self.sculptor, self.dino, *self._maps(view.colours, view.mask))

    def _maps(self, colours: Floats, cover: Floats) -> list[Tensor]:
        """As batches of one, on the device."""
        layers = torch.from_numpy(np.dstack([colours, cover])).to(self.head.places)
        return list(layers.permute(2, 0, 1)[None].split([3, 1], 1))


def _checked(view: View) -> View:
    if (view.mask > 0.5).sum() < FEWEST_PIXELS:
        raise MeshFlowError(NO_OBJECT)
    return view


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
