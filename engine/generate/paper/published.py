"""Reads a published bundle: a config.yaml, and a model.pth with other names for our tensors."""

import re
import warnings
from pathlib import Path
from pickle import UnpicklingError

import torch
from torch import Tensor

from ...errors import MeshFlowError, first_line
from ..weights import check_weights, copy_weights
from .network import PaperNetwork
from .published_config import read_published_config

VAE, DIT = "mesh_model.", "denoiser_model.dit_model."
OTHER_PREFIXES = {r"^mesh_model\.vae\.": VAE, r"^denoiser_model\.(?!dit_model\.)": DIT}

# Our name for a part, and the published one. They are applied in order.
SHARED_NAMES = {
    "attention_norm": "norm1",
    "cross_norm": "norm2",
    "feed_norm": "norm3",
    "attention": "attn1",
    "cross": "attn2",
    "q": "to_q",
}
VAE_NAMES = SHARED_NAMES | {
    "threshold": "tau",
    "encoder.out": "pre_kl",
    "decoder.embed": "post_kl",
    "embed": "proj_in",
    "merge": "downsample_mlp",
    "split": "upsample_mlp",
    "gather": "cross_attn_block",
    "norm": "norm_out",
    "query_norm": "norm_q",
    "key_norm": "norm_k",
    "out": "to_out.0",
    "feed.up": "ff.net.0.proj",
    "feed.down": "ff.net.2",
    "position_head": "verts_head",
    "normal_head": "verts_normal_head",
    "edge_head": "adjacency_head",
}
DIT_NAMES = SHARED_NAMES | {
    "embed": "x_embedder",
    "positions": "pos_embed",
    "time.up": "t_embedder.mlp.0",
    "time.down": "t_embedder.mlp.2",
    "count": "t_embedder.cond_proj",
    "adapter": "proj_visual",
    "skip.join": "skip_linear",
    "skip.gate": "skip_gate",
    "skip.norm": "skip_norm",
    "modulation": "adaLN_modulation.1",
    "query_norm": "q_norm",
    "key_norm": "k_norm",
    "attn1.out": "attn1.out_proj",
    "attn2.out": "attn2.out_proj",
    "feed.up": "mlp.fc1",
    "feed.down": "mlp.fc2",
    "norm": "final_norm",
    "out": "final_layer.linear",
}


def load_published(folder: Path, device: torch.device, precision: torch.dtype) -> PaperNetwork:
    network = PaperNetwork.outline(read_published_config(folder / "config.yaml"))
    weights = _read_checkpoint(folder / "model.pth")
    check_weights(published_tensors(network), weights, "model.pth")
    network.allocate(device, precision)
    copy_weights(published_tensors(network), weights)
    return network


def published_tensors(network: PaperNetwork) -> dict[str, Tensor]:
    """Views of the network's tensors, under their published names and with projections unfused."""
    views = {}
    for prefix, part, names in ((VAE, network.vae, VAE_NAMES), (DIT, network.dit, DIT_NAMES)):
        for name, tensor in part.state_dict().items():
            name = f".{name}."
            for ours, theirs in names.items():
                name = name.replace(f".{ours}.", f".{theirs}.")
            if fused := re.search(r"\.(q?kv)\.", name):
                for letter, rows in zip(fused[1], tensor.chunk(len(fused[1])), strict=True):
                    views[prefix + name.replace(fused[0], f".to_{letter}.").strip(".")] = rows
            else:
                views[prefix + name.strip(".")] = tensor
    return views


def _read_checkpoint(path: Path) -> dict[str, Tensor]:
    """Memory-mapped, and by the restricted reader that builds tensors and runs nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            found = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except UnpicklingError as error:
        problem = "holds something other than tensors, which could run code, so it was not read"
        raise MeshFlowError(f"{path.name} {problem}.") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise MeshFlowError(f"{path.name}: {first_line(error)}.") from error
    except Exception as error:  # Damage surfaces as almost any kind of error.
        raise MeshFlowError(f"{path.name} is cut short, damaged or not a PyTorch file.") from error
    if isinstance(found, dict):
        found = found.get("state_dict", found)
    if not isinstance(found, dict) or not all(
        isinstance(name, str) and _is_plain(tensor) for name, tensor in found.items()
    ):
        raise MeshFlowError(f"{path.name} is not a dictionary of named, dense tensors.")
    # With repeating strides, a tiny file could describe tensors that fill the memory.
    if sum(tensor.nbytes for tensor in found.values()) > path.stat().st_size:
        raise MeshFlowError(f"{path.name} describes more numbers than it holds.")
    weights = {_with_usual_prefix(name): tensor for name, tensor in found.items()}
    if len(weights) < len(found):
        raise MeshFlowError(f"{path.name} has the same tensor under two names.")
    return weights


def _is_plain(tensor: object) -> bool:
    if not isinstance(tensor, Tensor):
        return False
    return tensor.is_cpu and tensor.layout == torch.strided and not tensor.is_nested


def _with_usual_prefix(name: str) -> str:
    for other, usual in OTHER_PREFIXES.items():
        name = re.sub(other, usual, name)
    return name
