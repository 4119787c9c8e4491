"""Published bundles with random weights. Needs neither Blender nor trimesh."""

from pathlib import Path

import pytest
import torch

PUBLISHED = Path(__file__).parent / "published"
TINY = TINY_A, TINY_B = PUBLISHED / "tiny-a", PUBLISHED / "tiny-b"

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def randn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def relative_error(found, wanted):
    return float((found.cpu() - wanted.cpu()).norm() / wanted.norm().cpu())
