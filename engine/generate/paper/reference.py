"""Turns a reference image into the tokens that the flow attends to."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ...errors import MeshFlowError
from ...hub import local_folder
from ...picture import Picture, Pixels
from ..vision import Dino, load_dino
from .config import PaperConfig

LONGEST = 20  # Times the short side. The whole image is resized before it is cropped.


class ReferenceReader:
    """DINOv3 runs in fp32, so it stays off the GPU. The latest image's tokens are kept."""

    def __init__(self, config: PaperConfig, model_folder: Path | None) -> None:
        self.config, self.model_folder = config, model_folder
        self.latest: tuple[Pixels, Tensor] | None = None

    @cached_property
    def dino(self) -> Dino:
        own = self.model_folder and self.model_folder / "dinov3"
        folder = own if own and own.is_dir() else local_folder("dinov3")
        dino = load_dino(folder, torch.device("cpu"), torch.float32)
        if (dino.config.version, dino.width) != (3, width := self.config.dit.token_width):
            raise MeshFlowError(
                f"This model needs DINOv3 of width {width}, and {str(folder)!r} "
                f"holds DINOv{dino.config.version} of width {dino.width}."
            )
        return dino

    def tokens(self, picture: Picture) -> Tensor:
        """(1, m, token_width). A plain LayerNorm stands in for DINO's own last one."""
        pixels = picture.over_white()
        if self.latest is None or not np.array_equal(self.latest[0], pixels):
            size = self.config.image_size
            whole = size - size % self.dino.patch_size
            tokens = self.dino(centre_square(pixels, size)[..., :whole, :whole])
            self.latest = pixels, F.layer_norm(tokens, tokens.shape[-1:], eps=1e-5)
        return self.latest[1]


def centre_square(pixels: Pixels, size: int) -> Tensor:
    """(1, 3, size, size), from 0 to 1 but for the bicubic filter's overshoot."""
    sides = pixels.shape[:2]
    if max(sides) > LONGEST * min(sides):
        raise MeshFlowError(f"The image is over {LONGEST} times as long as it is wide.")
    image = torch.from_numpy(pixels.astype(np.float32)).permute(2, 0, 1)[None] / 255
    height, width = (size * side // min(sides) for side in sides)
    image = F.interpolate(image, (height, width), mode="bicubic", antialias=True)
    top, left = round((height - size) / 2), round((width - size) / 2)
    return image[..., top : top + size, left : left + size]
