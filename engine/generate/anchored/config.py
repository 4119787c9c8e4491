"""The sizes of an anchored model, as its config.json gives them."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from ...errors import MeshFlowError


@dataclass(frozen=True)
class AnchoredConfig:
    width: int
    heads: int
    feed_forward_width: int
    modulation_width: int
    cloud_depth: int
    flow_depth: int
    decoder_depth: int

    patch_hidden_width: int
    near_width: int
    far_width: int
    position_waves: int
    time_waves: int
    count_waves: int

    code_width: int
    message_width: int
    message_waves: int
    edge_width: int

    # How the training clouds were laid out.
    slots: int
    most_vertices: int
    points_per_slot: int
    near_neighbours: int
    far_neighbours: int

    steps: int

    @classmethod
    def parse(cls, sizes: Any) -> Self:
        if not isinstance(sizes, dict):
            raise MeshFlowError("its config has no model section.")
        if odd := sorted({field.name for field in fields(cls)} ^ sizes.keys()):
            problem = "has an unknown" if odd[0] in sizes else "lacks the"
            raise MeshFlowError(f"its config {problem} size {odd[0]!r}.")
        return cls(**sizes)

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if type(value) is not int or not 0 < value <= 16384:
                raise MeshFlowError(
                    f"{name} must be a whole number from 1 to 16384, not {value!r}."
                )
        if self.width % (2 * self.heads):
            raise MeshFlowError(
                f"width {self.width} is not a multiple of twice {self.heads} heads."
            )

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def latent_width(self) -> int:
        """A slot's latent is an offset (3), a mask (1) and an edge code."""
        return 4 + self.code_width
