"""The sizes of the networks for pictures, as their config.json files give them."""

from dataclasses import asdict, dataclass

from ...errors import MeshFlowError

HEAD_FAMILY, SCULPTOR_FAMILY = "image", "image-sculptor"
HEAD_WIDTH, SCULPTOR_HEAD_WIDTH = 32, 48  # Of each head of attention


@dataclass(frozen=True)
class HeadConfig:
    dino_width: int
    width: int = 256
    depth: int = 6
    map_width: int = 64

    def __post_init__(self) -> None:
        _check(asdict(self), HEAD_WIDTH)


@dataclass(frozen=True)
class SculptorConfig:
    dino_width: int
    width: int = 192
    depth: int = 8
    ray_width: int = 128

    def __post_init__(self) -> None:
        _check(asdict(self), SCULPTOR_HEAD_WIDTH)


def _check(sizes: dict[str, int], head_width: int) -> None:
    for name, value in sizes.items():
        if type(value) is not int or not 2 <= value <= 4096:
            raise MeshFlowError(f"{name} must be a whole number from 2 to 4096, not {value!r}.")
    if sizes["width"] % head_width:
        raise MeshFlowError(f"width {sizes['width']} is not a multiple of {head_width}.")
