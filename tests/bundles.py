"""Published bundles with random weights. Needs neither Blender nor trimesh."""

import shutil
from pathlib import Path

import pytest
import torch

PUBLISHED = Path(__file__).parent / "published"
TINY = TINY_A, TINY_B = PUBLISHED / "tiny-a", PUBLISHED / "tiny-b"

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def with_triangles(bundle, folder):
    """A copy that keeps every vertex and joins many, so that its random mesh has faces."""
    shutil.copytree(bundle, folder)
    weights = torch.load(folder / "model.pth")
    weights["mesh_model.decoder.mask_head.2.bias"] += 100
    weights.get("mesh_model.tau", torch.ones(1)).fill_(0.05)
    torch.save(weights, folder / "model.pth")
    return folder


def randn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def relative_error(found, wanted):
    return float((found.cpu() - wanted.cpu()).norm() / wanted.norm().cpu())
