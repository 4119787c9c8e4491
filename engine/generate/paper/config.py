"""The sizes and switches of a paper model, as its config.json gives them."""

import reprlib
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal, TypeVar, get_args, get_origin

from ...errors import MeshFlowError

NormKind = Literal["rms", "layer"]
HeadNormKind = Literal["rms", "layer", "none"]
Section = TypeVar("Section")

FEATURES = ("verts_normal", "neighbor_points", "degree", "adjacency_matrix", "verts_mask")
EMBEDDED = "embed@"  # Before a feature's name: its Fourier features are used in its place.
MOST_LAYERS, MOST_STEPS, MOST_ROWS, MOST_PIXELS = 128, 1000, 16384, 2048
MAY_BE_ZERO = ("latent_width", "frequencies", "cloud_points")


@dataclass(frozen=True)
class VaeConfig:
    rows: int  # The most vertices that it encodes
    latents: int
    latent_width: int  # 0 makes the encoder's own output the latent.
    encoder_width: int
    decoder_width: int
    encoder_depth: int
    decoder_depth: int
    heads: int
    head_norm: HeadNormKind

    features: tuple[str, ...]
    most_neighbours: int
    frequencies: int
    doubling_frequencies: bool
    frequencies_times_pi: bool
    embeds_input: bool

    edge_width: int
    edge_scale: float  # Edge embeddings are divided by it.
    threshold: float
    learns_threshold: bool

    def __post_init__(self) -> None:
        _check_fields(self)
        _require(self.rows <= MOST_ROWS, f"{self.rows} vertex rows are over {MOST_ROWS}")
        _require(self.frequencies <= 64, f"{self.frequencies} frequencies are over 64")
        _require(self.edge_scale != 0, "edge_scale is 0")
        for name in self.features:
            _require(name.removeprefix(EMBEDDED) in FEATURES, f"feature {name[:40]!r} is unknown")
        _require_multiple("rows", self.rows, self.latents)
        _require_multiple("encoder_width", self.encoder_width, self.heads)
        _require_multiple("decoder_width", self.decoder_width, self.heads)
        _require_multiple("decoder_width", self.decoder_width, self.merge)
        _require(
            self.latent_width > 0 or self.encoder_width == self.decoder_width,
            "without a latent_width, the encoder and the decoder must be equally wide",
        )

    @property
    def merge(self) -> int:
        """Vertex rows for each latent."""
        return self.rows // self.latents


@dataclass(frozen=True)
class DitConfig:
    width: int
    depth: int
    heads: int
    norm: NormKind
    head_norm: HeadNormKind
    qkv_bias: bool
    token_width: int  # Of the condition's tokens, as they are given
    context_width: int  # And as cross-attention reads them
    learns_positions: bool
    rotates: bool
    rotates_cross: bool
    skips: bool
    gates_skips: bool
    takes_count: bool

    def __post_init__(self) -> None:
        _check_fields(self)
        _require_multiple("width", self.width, self.heads * (6 if self.rotates else 2))


@dataclass(frozen=True)
class PaperConfig:
    vae: VaeConfig
    dit: DitConfig
    up: Literal["y", "z"]
    voxels: int  # Along each axis
    usual_count: int  # The vertex count to ask for when none is given
    image_size: int
    latent_mean: float
    latent_deviation: float
    steps: int
    training_steps: int
    shift: float
    guidance: float
    cloud_points: int = 0  # How many a point encoder reads. With 0 there is none.

    def __post_init__(self) -> None:
        _check_fields(self)
        _require(self.steps <= MOST_STEPS, f"{self.steps} steps are over {MOST_STEPS}")
        _require(16 <= self.image_size <= MOST_PIXELS, f"image_size is not 16 to {MOST_PIXELS}")
        _require(self.shift > 0, "shift is not positive")
        if self.cloud_points:
            _require_multiple("token_width", self.dit.token_width, self.vae.heads)

    @property
    def channels(self) -> int:
        """Of a latent."""
        return self.vae.latent_width or self.vae.decoder_width


def parse(kind: type[Section], values: Any) -> Section:
    """One of the classes above from its JSON form, with every required field and no other."""
    if not isinstance(values, dict):
        raise MeshFlowError(f"its config has no section for a {kind.__name__}.")
    types = kind.__annotations__
    optional = {name for name in types if hasattr(kind, name)}
    if odd := sorted((types.keys() ^ values.keys()) - optional):
        problem = "has an unknown" if odd[0] in values else "lacks the"
        raise MeshFlowError(f"its config {problem} size {odd[0]!r}.")

    def field(name: str, value: Any) -> Any:
        if isinstance(section := types[name], type) and is_dataclass(section):
            return parse(section, value)
        return tuple(value) if isinstance(value, list) else value

    return kind(**{name: field(name, value) for name, value in values.items()})


def _check_fields(config: Any) -> None:
    for field in fields(config):
        value, name = getattr(config, field.name), field.name
        if field.type is int:
            low, high = int(name not in MAY_BE_ZERO), MOST_LAYERS if "depth" in name else 65536
            fits = type(value) is int and low <= value <= high
            wanted = f"a whole number from {low} to {high}"
        elif field.type is float:
            fits, wanted = type(value) in (int, float) and abs(value) < 1e30, "a finite number"
        elif field.type is bool:
            fits, wanted = type(value) is bool, "true or false"
        elif get_origin(field.type) is Literal:
            fits, wanted = value in get_args(field.type), f"one of {get_args(field.type)}"
        elif get_origin(field.type) is tuple:
            fits = type(value) is tuple and all(type(item) is str for item in value)
            wanted = "a list of names"
        else:
            continue  # A section, which has checked itself
        _require(fits, f"{name} must be {wanted}, not {reprlib.repr(value)}")


def _require_multiple(name: str, value: int, factor: int) -> None:
    _require(value % factor == 0, f"{name} {value} is not a multiple of {factor}")


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise MeshFlowError(f"in its config, {complaint}.")
