"""The sizes of a DINO transformer, from a config.json in the layout of `transformers`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import MeshFlowError, first_line

LARGEST_SIZE = 2**16
MOST_LAYERS = 128
# Variants that are not built here, with the value that DINOv2-S and DINOv3-L have.
FIXED = {"hidden_act": "gelu", "num_channels": 3, "use_swiglu_ffn": False, "use_gated_mlp": False}


@dataclass(frozen=True)
class DinoConfig:
    version: int
    width: int
    mlp_width: int
    layers: int
    heads: int
    patch_size: int
    epsilon: float
    biased: tuple[str, ...]  # Which of query, key and value have a bias
    registers: int = 0
    table_side: int = 0  # Version 2 learns a square table of positions,
    rope_base: float = 0  # and version 3 turns queries and keys instead.


def read_config(path: Path) -> DinoConfig:
    try:
        entries = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise MeshFlowError(f"{path.name}: {first_line(error)}.") from error
    kind = entries.get("model_type") if isinstance(entries, dict) else None
    if kind not in ("dinov2", "dinov3_vit"):
        raise MeshFlowError(f"its model_type is {kind!r}, not 'dinov2' or 'dinov3_vit'.")
    for key, supported in FIXED.items():
        if entries.get(key, supported) != supported:
            raise MeshFlowError(f"its {key} is {entries[key]!r}; only {supported!r} is supported.")
    config = _version_2(entries) if kind == "dinov2" else _version_3(entries)
    if config.width % (4 * config.heads):  # Rotary positions turn pairs along two axes.
        raise MeshFlowError(f"its width of {config.width} does not suit {config.heads} heads.")
    return config


def _version_2(entries: dict[str, Any]) -> DinoConfig:
    shared = _shared(entries)
    return DinoConfig(
        version=2,
        mlp_width=int(shared["width"] * _positive(entries, "mlp_ratio")),
        biased=("query", "key", "value") if entries.get("qkv_bias", True) else (),
        table_side=_whole(entries, "image_size", shared["patch_size"]) // shared["patch_size"],
        **shared,
    )


def _version_3(entries: dict[str, Any]) -> DinoConfig:
    defaults = {"query": True, "key": False, "value": True}
    return DinoConfig(
        version=3,
        mlp_width=_whole(entries, "intermediate_size"),
        biased=tuple(name for name in defaults if entries.get(f"{name}_bias", defaults[name])),
        registers=_whole(entries, "num_register_tokens", low=0),
        rope_base=_positive({"rope_theta": 100} | entries, "rope_theta"),
        **_shared(entries),
    )


def _shared(entries: dict[str, Any]) -> dict[str, Any]:
    return {
        "width": _whole(entries, "hidden_size"),
        "layers": _whole(entries, "num_hidden_layers", high=MOST_LAYERS),
        "heads": _whole(entries, "num_attention_heads"),
        "patch_size": _whole(entries, "patch_size"),
        "epsilon": _positive(entries, "layer_norm_eps"),
    }


def _whole(entries: dict[str, Any], key: str, low: int = 1, high: int = LARGEST_SIZE) -> int:
    if type(value := entries.get(key)) is not int or not low <= value <= high:
        raise MeshFlowError(f"its {key} is {value!r}, not a whole number from {low} to {high}.")
    return value


def _positive(entries: dict[str, Any], key: str) -> float:
    value = entries.get(key)
    if not isinstance(value, int | float) or not 0 < value <= LARGEST_SIZE:
        raise MeshFlowError(f"its {key} is {value!r}, not between 0 and {LARGEST_SIZE}.")
    return value
