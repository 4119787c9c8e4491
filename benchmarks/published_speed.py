"""Times the published architecture at full size, with random weights.

python benchmarks/published_speed.py [--profile] [--small] [--device D]

Without a GPU, full size is only counted, not run. --small runs everything at a toy size.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import ConvexHull
from torch import Tensor

from meshflow_addon.engine.generate.device import choose_device, describe
from meshflow_addon.engine.generate.edges import positive_pairs, product_rows
from meshflow_addon.engine.generate.paper.config import PaperConfig
from meshflow_addon.engine.generate.paper.network import PaperNetwork
from meshflow_addon.engine.generate.paper.published_config import read_published_config
from meshflow_addon.engine.generate.paper.sampler import Sampler
from meshflow_addon.engine.generate.weights import copy_weights
from meshflow_addon.engine.geometry import unique_edges
from meshflow_addon.engine.recover.paper_rule import paper_faces

FULL_SIZE = Path(__file__).parent.parent / "tests/published/full-size/config.yaml"
SPHERE = 4096
REPEATS = 5


def small(config: PaperConfig) -> PaperConfig:
    vae = replace(config.vae, rows=128, latents=128, encoder_width=64, decoder_width=64, heads=2)
    dit = replace(config.dit, width=96, depth=4, heads=2, token_width=32, context_width=32)
    return replace(config, vae=vae, dit=dit, image_size=64, steps=4)


def random_network(config: PaperConfig, device: torch.device, dtype: torch.dtype) -> PaperNetwork:
    """Every layer keeps its input's scale, and no gate or norm is zero, so every layer counts."""
    network = PaperNetwork.outline(config)
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    size = max(shape.numel() for shape in shapes.values()) + 64 * len(shapes)
    pool = torch.randn(size, generator=torch.Generator().manual_seed(0))
    scaled = cache(lambda mean, deviation: mean + deviation * pool)
    weights = {}
    for index, (name, shape) in enumerate(shapes.items()):
        is_gain = len(shape) == 1 and not name.endswith("bias")
        source = scaled(int(is_gain), shape[-1] ** -0.5 if len(shape) > 1 else 0.1)
        weights[name] = source[64 * index :][: shape.numel()].view(shape)
    network.allocate(device, dtype)
    copy_weights(network.state_dict(), weights)
    return network


def random_inputs(config: PaperConfig, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Noise, voxels and image tokens."""
    generator, count = torch.Generator().manual_seed(1), config.vae.latents
    noise = torch.randn(1, count, config.channels, generator=generator)
    voxels = torch.randint(config.voxels, (1, count, 3), generator=generator)
    patches = (config.image_size // 16) ** 2
    tokens = torch.randn(1, 5 + patches, config.dit.token_width, generator=generator)
    return noise.to(device), voxels.to(device), tokens.to(device)


def timed(work: Callable[[], object]) -> str:
    """The work must end by reading its result from the device."""
    seconds = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return f"{statistics.median(seconds[1:]):.4f} s warm, {seconds[0]:.4f} s at first"


def report(name: str, value: object) -> None:
    print(f"{name + ':':34}{value}", flush=True)


def report_memory(name: str, device: torch.device) -> None:
    if device.type == "cuda":
        peaks = torch.cuda.max_memory_allocated(device), torch.cuda.max_memory_reserved(device)
        report(name, f"{peaks[0] / 2**30:.2f} GiB allocated, {peaks[1] / 2**30:.2f} GiB reserved")


def time_face_rule(config: PaperConfig, device: torch.device) -> None:
    """From edge embeddings to patched faces, on a sphere whose embeddings join near neighbours."""
    turn = np.arange(SPHERE) * np.pi * (3 - 5**0.5)
    height = (2 * np.arange(SPHERE) + 1) / SPHERE - 1
    ring = np.sqrt(1 - height**2)
    points = np.column_stack([ring * np.cos(turn), ring * np.sin(turn), height])
    edges = unique_edges(ConvexHull(points).simplices)
    reach = np.quantile(np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1), 0.98)
    # With a threshold of -1, two vertices are joined if their second halves are under 1 apart.
    vae = PaperNetwork.outline(replace(config, vae=replace(config.vae, threshold=-1.0))).vae
    embeddings = torch.zeros(SPHERE, config.vae.edge_width, device=device)
    embeddings[:, -3:] = torch.from_numpy((points / reach).astype(np.float32))

    def faces() -> int:
        found = positive_pairs(product_rows(*vae.edge_factors(embeddings)))
        return len(paper_faces(points, points, found))

    report(f"Face rule, {SPHERE} vertices", f"{timed(faces)}, {faces()} faces")


def time_networks(config: PaperConfig, device: torch.device, profile: bool) -> None:
    network = random_network(config, device, torch.float16)
    sampler, decoder = Sampler(network.dit, config), network.vae.decoder
    noise, voxels, tokens = random_inputs(config, device)
    middle = sampler.times[config.steps // 2]

    def step(sampler: Sampler, tokens: Tensor | None) -> Tensor:
        return sampler.field(voxels, tokens, None)(noise, middle).cpu()

    report("Sampling, no image", timed(lambda: sampler(noise, voxels).cpu()))
    report("Decoder", timed(lambda: decoder.vertices(decoder(noise)[0]).positions.cpu()))
    report_memory("Peak GPU memory, no image", device)
    half = [step(sampler, None)]
    report("Sampling, image and guidance", timed(lambda: sampler(noise, voxels, tokens).cpu()))
    report_memory("Peak GPU memory, with an image", device)
    half.append(step(sampler, tokens))

    exact = Sampler(random_network(config, device, torch.float32).dit, config, use_graph=False)
    for name, found, seen in zip(("no image", "guided"), half, (None, tokens), strict=True):
        wanted = step(exact, seen)
        report(f"fp16 against fp32, {name}", f"{(found - wanted).norm() / wanted.norm():.3%}")
    unsafe = [name for name in ("triton", "torch._dynamo") if name in sys.modules]
    report("Imported triton or dynamo", ", ".join(unsafe) or "no")
    if profile:
        velocity = Sampler(network.dit, config, use_graph=False).field(voxels, None, None)
        print_kernels(lambda: velocity(noise, middle).cpu(), device)


def print_kernels(step: Callable[[], object], device: torch.device) -> None:
    step()
    with torch.profiler.profile() as profiler:
        step()
    on_gpu = device.type == "cuda"
    rows = [
        (event.self_device_time_total if on_gpu else event.self_cpu_time_total, event)
        for event in profiler.key_averages()
        if event.device_type.name == ("CUDA" if on_gpu else "CPU")
    ]
    report("One step's kernels", f"{sum(micro for micro, _ in rows) / 1000:.2f} ms")
    for micro, event in sorted(rows, key=lambda row: -row[0])[:20]:
        name = event.key.replace("at::native::", "").replace("(anonymous namespace)::", "")
        print(f"{micro / 1000:7.3f} ms {event.count:4} x {name[:170]}")


def count_operations(config: PaperConfig) -> None:
    from torch.utils.flop_counter import FlopCounterMode  # It imports triton, so this comes last.

    def count(name: str, work: Callable[[], object]) -> None:
        with FlopCounterMode(display=False) as counter:
            work()
        report(name, f"{counter.get_total_flops() / 1e12:.3g} TFLOP")

    dit = PaperNetwork.outline(config).dit.requires_grad_(False)
    noise, voxels, tokens = random_inputs(config, torch.device("meta"))
    blind, guided = (Sampler(dit, config).field(voxels, seen, None) for seen in (None, tokens))
    count("A step, no image", lambda: blind(noise, 1))
    count("A step, image and guidance", lambda: guided(noise, 1))
    both = [torch.cat([x, x]) for x in (noise, noise.new_ones(1), voxels, tokens)]
    count("A step with nothing skipped", lambda: dit(*both))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--small", action="store_true", help="a toy size, to try the script")
    parser.add_argument("--profile", action="store_true", help="list one step's slowest kernels")
    options = parser.parse_args()
    device, config = choose_device(options.device), read_published_config(FULL_SIZE)
    config = small(config) if options.small else config
    report("Device", f"{describe(device, torch.float16)}, torch {torch.__version__}")
    report("Size", f"{config.vae.latents} tokens, {config.steps} steps")
    with torch.inference_mode():
        time_face_rule(config, device)
        if options.small or device.type != "cpu":
            time_networks(config, device, options.profile)
    count_operations(config)


if __name__ == "__main__":
    main()
