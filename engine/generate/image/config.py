"""The sizes of an image head, as its config.json gives them."""

from dataclasses import asdict, dataclass

from ...errors import MeshFlowError

FAMILY = "image"
HEAD_WIDTH = 32


@dataclass(frozen=True)
class HeadConfig:
    dino_width: int
    width: int = 256
    depth: int = 6
    map_width: int = 64

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if type(value) is not int or not 2 <= value <= 4096:
                raise MeshFlowError(f"{name} must be a whole number from 2 to 4096, not {value!r}.")
        if self.width % HEAD_WIDTH:
            raise MeshFlowError(f"width {self.width} is not a multiple of {HEAD_WIDTH}.")
