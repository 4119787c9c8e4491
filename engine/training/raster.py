"""Finds the pixels that triangles cover, for many small images at once, on any device."""

from typing import NamedTuple

import torch
from torch import Tensor


class Fragments(NamedTuple):
    pixel: Tensor  # (image * size + row) * size + column
    face: Tensor
    depth: Tensor


def rasterise(corners: Tensor, image: Tensor, size: int) -> Fragments:
    """Every covered pixel of (f, 3, 3) triangles, front and back, in the (f,) images they are in.

    A corner is a column, a row and a depth. Pixel centres are at whole numbers, and one on an edge
    belongs to only one of the faces there.
    """
    top, middle, bottom = corners.take_along_dim(corners[..., 1:2].argsort(1), 1).unbind(1)
    face, row = _whole_numbers(top[:, 1], bottom[:, 1], size)
    top, middle, bottom = top[face], middle[face], bottom[face]
    is_upper = (row < middle[:, 1])[:, None]
    one = _at_row(top, bottom, row)
    other = _at_row(top.where(is_upper, middle), middle.where(is_upper, bottom), row)
    left, right = one[:, 0].minimum(other[:, 0]), one[:, 0].maximum(other[:, 0])
    span, column = _whole_numbers(left, right, size)

    slope = (other[:, 2] - one[:, 2]) / (other[:, 0] - one[:, 0])
    depth = one[:, 2][span] + slope[span] * (column - one[:, 0][span])
    return Fragments(((image[face] * size + row) * size)[span] + column, face[span], depth)


def nearest_fragments(fragments: Fragments, pixels: int) -> Fragments:
    """For each covered pixel, in order, the fragment of least depth."""
    pixel, _, depth = fragments
    least = depth.new_full((pixels,), torch.inf).scatter_reduce_(0, pixel, depth, "amin")
    places = torch.arange(len(pixel), device=pixel.device).where(depth == least[pixel], -1)
    winners = pixel.new_full((pixels,), -1).scatter_reduce_(0, pixel, places, "amax")
    winners = winners[winners >= 0]
    return Fragments(*(values[winners] for values in fragments))


def _whole_numbers(low: Tensor, high: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Every i and n with low[i] ≤ n < high[i] and 0 ≤ n < size."""
    first, end = (bound.ceil().clamp(0, size).long() for bound in (low, high))
    owner = torch.repeat_interleave(end - first)
    shift = end - (end - first).cumsum(0)
    return owner, torch.arange(len(owner), device=owner.device) + shift[owner]


def _at_row(start: Tensor, end: Tensor, row: Tensor) -> Tensor:
    return start + (end - start) * ((row - start[:, 1]) / (end[:, 1] - start[:, 1]))[:, None]
