"""Translates the config.yaml of a published bundle."""

import re
from pathlib import Path
from typing import Any

import yaml

from ...errors import MeshFlowError, first_line
from .config import DitConfig, HeadNormKind, PaperConfig, VaeConfig

MOST_BYTES = 1 << 20
MOST_REFERENCES = 64
REFERENCE = re.compile(r"\$\{(\.*)([\w.]+)\}")
REQUIRED, ABSENT = object(), object()

VAE_NORMS: dict[str, HeadNormKind] = {
    "rms_norm": "rms",
    "layer_norm": "layer",
    "fp32_layer_norm": "layer",
}
OTHER_SCHEDULES = (
    "use_dynamic_shifting",
    "shift_terminal",
    "invert_sigmas",
    "use_karras_sigmas",
    "use_exponential_sigmas",
    "use_beta_sigmas",
)


class Section:
    """The keys under a dotted path. OmegaConf's ${dotted.path} references are followed."""

    def __init__(self, root: Any, path: str) -> None:
        self.root, self.path = root, path

    def __call__(self, key: str, default: Any = REQUIRED) -> Any:
        path = f"{self.path}.{key}"
        node, place, rest, followed = self.root, list[str](), path.split("."), 0
        beyond = len(rest)  # How many of the remaining keys come after the latest reference's
        while rest and node is not ABSENT:
            place.append(rest.pop(0))
            node = node.get(place[-1], ABSENT) if isinstance(node, dict) else ABSENT
            if node is ABSENT and len(rest) >= beyond:
                raise MeshFlowError(f"in config.yaml, {path} refers to a key that does not exist.")
            if isinstance(node, str) and (match := REFERENCE.fullmatch(node)):
                if (followed := followed + 1) > MOST_REFERENCES:
                    raise MeshFlowError(f"in config.yaml, {path} refers to itself.")
                start = place[: -len(match[1])] if match[1] else []
                node, place, beyond = self.root, [], len(rest)
                rest = [*start, *match[2].split("."), *rest]
        if node is ABSENT and default is REQUIRED:
            raise MeshFlowError(f"config.yaml lacks {path}.")
        return default if node is ABSENT else node

    def number(self, key: str, default: Any = REQUIRED) -> Any:
        """Null means the default. PyYAML takes a number such as 1e-3 for text."""
        value = self(key, default)
        if isinstance(value, str) and re.fullmatch(r"[-+]?\d+\.?\d*[eE][-+]?\d+", value):
            return float(value)
        return default if value is None and default is not REQUIRED else value

    def require(self, key: str, *allowed: Any) -> Any:
        """The first of the allowed values is the default."""
        if (value := self(key, allowed[0])) not in allowed:
            options = " or ".join(map(str, allowed))
            raise MeshFlowError(f"in config.yaml, {self.path}.{key} can only be {options}.")
        return value


def read_published_config(path: Path) -> PaperConfig:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError("it is too large to be a config")
        root = yaml.safe_load(path.read_bytes())
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise MeshFlowError(f"{path.name}: {first_line(error)}.") from error
    system, scheduler = Section(root, "system"), Section(root, "system.denoise_scheduler")
    flow, image = Section(root, "system.denoiser_model"), Section(root, "system.visual_condition")
    vae = Section(root, "system.mesh_model")
    system.require("visual_condition_type", "dinov3-encoder")
    for key in OTHER_SCHEDULES:
        scheduler.require(key, False, None)
    config = PaperConfig(
        vae=_vae(vae),
        dit=_dit(flow),
        up="y",
        voxels=system("voxelize_resolution"),
        usual_count=Section(root, "data")("n_verts"),
        image_size=image("image_size"),
        latent_mean=vae.number("mean", 0.0),
        latent_deviation=vae.number("std", 1.0),
        steps=system("num_inference_steps"),
        training_steps=scheduler("num_train_timesteps", 1000),
        shift=scheduler.number("shift", 1.0),
        guidance=system.number("guidance_scale"),
    )
    flow.require("input_size", config.vae.latents)
    flow.require("input_channels", config.channels)
    image.require("embed_dim", config.dit.token_width, None)
    return config


def _vae(get: Section) -> VaeConfig:
    for head in ("mask", "verts", "verts_normal", "adjacency"):
        get.require(f"use_{head}_head", True)
    get.require("embedder_kwargs.input_dim", 3)
    features = get("point_feats_type", ["verts_normal"])
    return VaeConfig(
        rows=get("n_samples"),
        latents=get("num_latents", 4096),
        latent_width=get("latents_dim", 64),
        encoder_width=get("width_encoder", 1024),
        decoder_width=get("width_decoder", 1024),
        encoder_depth=get("num_layers_encoder", 8),
        decoder_depth=get("num_layers_decoder", 8),
        heads=get("num_attention_heads", 16),
        head_norm=VAE_NORMS.get(get.require("qk_norm", *VAE_NORMS, None), "none"),
        features=tuple(features) if isinstance(features, list) else (features,),
        most_neighbours=get("max_degree", 50),
        frequencies=get("embedder_kwargs.num_freqs", 12),
        doubling_frequencies=get("embedder_kwargs.logspace", True),
        frequencies_times_pi=get("embedder_kwargs.include_pi", False),
        embeds_input=get("embedder_kwargs.include_input", True),
        edge_width=get("adjacency_emb_dim", 32),
        edge_scale=get.number("adjacency_emb_rescale", 1.0),
        threshold=get.number("init_tau", 0.6),
        learns_threshold=get("use_learnable_tau", False),
    )


def _dit(get: Section) -> DitConfig:
    get.require("rope_input_ndim", 3)
    get.require("proj_cond_dim", 1, None)
    head_norm: HeadNormKind = "rms" if get("qk_norm_type", "rms") == "rms" else "layer"
    return DitConfig(
        width=get("width"),
        depth=get("layers"),
        heads=get("num_heads"),
        norm=get.require("norm_type", "rms", "layer"),
        head_norm=head_norm if get.require("qk_norm", True, False) else "none",
        qkv_bias=get("qkv_bias", False),
        token_width=get("visual_condition_dim"),
        context_width=get("condition_dim", 1024),
        learns_positions=get("use_pos_emb", False),
        rotates=get("use_rope", True),
        rotates_cross=get("use_rope_in_cross_attention", False),
        skips=get("use_skip_connection", True),
        gates_skips=get("skip_zero_init_gate", True),
        takes_count=get("use_proj_cond_on_temb", False),
    )
