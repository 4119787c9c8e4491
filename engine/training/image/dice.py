"""Random settings for every picture of a batch, drawn on the device."""

import math

import torch
from torch import Tensor


class Dice:
    """Every draw has the shape (pictures, *shape)."""

    def __init__(self, pictures: int, seed: int, device: torch.device) -> None:
        self.pictures, self.device = pictures, device
        self._generator = torch.Generator(device).manual_seed(seed)

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return self._empty(shape).uniform_(low, high, generator=self._generator)

    def normal(self, deviation: float, *shape: int) -> Tensor:
        return self._empty(shape).normal_(0, deviation, generator=self._generator)

    def ratio(self, low: float, high: float, *shape: int) -> Tensor:
        """Even in its logarithm."""
        return self.uniform(math.log(low), math.log(high), *shape).exp()

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def sometimes(self, probability: float, values: Tensor) -> Tensor:
        """The values for some pictures, and zeros for the others."""
        return values * self.chance(probability, *[1] * (values.ndim - 1))

    def colours(self, *shape: int) -> Tensor:
        """(pictures, *shape, 3) sRGB colours, from grey to vivid and from black to white."""
        grey = self.uniform(0.03, 1.05, *shape, 1)
        vividness = self.uniform(-0.2, 1.3, *shape, 1).clamp(0, 1)
        return grey.lerp(self.uniform(0, 1, *shape, 3), vividness).clamp(0.02, 1)

    def _empty(self, shape: tuple[int, ...]) -> Tensor:
        return torch.empty(self.pictures, *shape, device=self.device)
