"""The sizes that a new paper model may have: named ones, or a JSON file's."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from ...errors import MeshFlowError, first_line
from ...generate.paper.config import DitConfig, PaperConfig, VaeConfig, parse

POINTS_PER_ROW, MOST_POINTS = 8, 8192


def _sized(rows: int, latent: int, vae: tuple[int, ...], dit: tuple[int, ...]) -> PaperConfig:
    """The released model's switches. `vae` and `dit` are each a width, a depth and the heads."""
    return PaperConfig(
        vae=VaeConfig(
            rows=rows,
            latents=rows,
            latent_width=latent,
            encoder_width=vae[0],
            decoder_width=vae[0],
            encoder_depth=vae[1],
            decoder_depth=vae[1],
            heads=vae[2],
            head_norm="rms",
            features=("embed@verts_normal", "neighbor_points", "verts_mask"),
            most_neighbours=min(50, rows // 4),
            frequencies=rows.bit_length() - 1,
            doubling_frequencies=True,
            frequencies_times_pi=False,
            embeds_input=True,
            edge_width=32,
            edge_scale=1.0,
            threshold=0.6,
            learns_threshold=False,
        ),
        dit=DitConfig(
            width=dit[0],
            depth=dit[1],
            heads=dit[2],
            norm="rms",
            head_norm="rms",
            qkv_bias=False,
            token_width=vae[0],
            context_width=vae[0],
            learns_positions=False,
            rotates=True,
            rotates_cross=False,
            skips=True,
            gates_skips=True,
            takes_count=False,
        ),
        up="z",
        voxels=32,
        usual_count=rows,
        image_size=512,
        latent_mean=0.0,
        latent_deviation=1.0,
        steps=28,
        training_steps=1000,
        shift=3.0,
        guidance=1.0,
    )


SIZES = {
    "tiny": _sized(64, 16, (128, 2, 4), (192, 5, 4)),
    "small": _sized(512, 32, (256, 4, 4), (384, 8, 8)),
    "medium": _sized(1024, 64, (512, 6, 8), (768, 12, 8)),
    "full": _sized(4096, 64, (1024, 8, 16), (1536, 16, 16)),
}
USUAL = "small"


def read_size(size: str) -> PaperConfig:
    """A file holds the keys of config.json's "model" that differ from the size named in "like"."""
    if size in SIZES:
        return SIZES[size]
    try:
        changes = json.loads(Path(size).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        wanted = f"{', '.join(SIZES)} or a JSON file"
        raise MeshFlowError(f"--size must be {wanted}: {first_line(error)}.") from error
    if not isinstance(changes, dict) or (like := str(changes.pop("like", USUAL))) not in SIZES:
        raise MeshFlowError(f'{size!r} must hold an object, whose "like" is in {list(SIZES)}.')
    values = asdict(SIZES[like])
    for key, value in changes.items():
        is_section = isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if is_section else value
    if isinstance(vae := changes.get("vae"), dict) and "latents" not in vae:
        values["vae"]["latents"] = values["vae"]["rows"]
    try:
        return parse(PaperConfig, values)
    except MeshFlowError as error:
        raise MeshFlowError(f"Cannot use the sizes in {size!r}: {error}") from error


def with_merge(config: PaperConfig, merge: int) -> PaperConfig:
    rows, width = config.vae.rows, config.vae.decoder_width
    if merge < 1 or rows % merge or width % merge:
        raise MeshFlowError(
            f"--merge must divide the model's {rows} rows and its width of {width}, "
            f"and {merge} does not."
        )
    return replace(config, vae=replace(config.vae, latents=rows // merge))


def with_condition(config: PaperConfig, condition: str) -> PaperConfig:
    """The cloud enters by "rope" alone, or by "points" alone."""
    points, guidance = 0, config.guidance
    if condition == "points":
        points = config.cloud_points or min(MOST_POINTS, POINTS_PER_ROW * config.vae.rows)
        guidance = 1.0  # The flow is never trained without its cloud.
    try:
        dit = replace(config.dit, rotates=not points)
        return replace(config, dit=dit, cloud_points=points, guidance=guidance)
    except MeshFlowError as error:
        raise MeshFlowError(f"This model cannot have --condition {condition}: {error}") from error
