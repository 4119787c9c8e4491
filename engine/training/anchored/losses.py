"""The losses of the MeshVAE and the flow. Slot i of each example holds its vertex i."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from ...generate.anchored.model import OFFSET_DOUBT
from ...generate.anchored.network import AnchoredNetwork
from ...generate.anchored.vae import OFFSET_GAIN, EdgeHead, latent_offsets
from .examples import Example

WEIGHTS = {"edge": 0.5, "kl": 0.04, "place": 2, "normal": 0.5, "offset": 5, "mask": 6, "code": 2}
EDGE_LOGIT = 0.7  # Edges weigh twice as much as other pairs, which raises even odds to this.
EARLIEST, FROM_NOISE = 0.15, 0.1  # Few-step sampling starts at time 1 and never asks about 0.
LATE = 0.45  # From here on, the flow's guess is much like what it finally gives the decoder.
NO_CODE = 0.3
MOST_DOUBT = 0.15
ANY_TURN = 0.25  # Most models are aligned with the axes, so most turns only swap or mirror them.

EdgeLoss = Callable[[EdgeHead, Tensor, Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


class Batch(NamedTuple):
    anchors: Tensor
    anchor_normals: Tensor
    patches: Tensor
    offsets: Tensor
    vertex_normals: Tensor
    edges: Tensor
    vertex_count: Tensor
    budget: Tensor


def collate(examples: list[Example], device: torch.device, rng: np.random.Generator) -> Batch:
    """Stacks the examples on the device, each turned at random."""
    size = len(examples)
    turns = np.eye(3)[rng.random((size, 3)).argsort(axis=1)] * rng.choice([-1, 1], (size, 3, 1))
    free = np.linalg.qr(rng.normal(size=turns.shape))[0]
    turns = np.where(rng.random((size, 1, 1)) < ANY_TURN, free, turns).astype(np.float32)
    turn, anchors, anchor_normals, patches, order, offsets, normals, edges, counts = (
        _stacked(arrays, device) for arrays in (tuple(turns), *zip(*examples, strict=True))
    )
    slot = torch.arange(size, device=device)[:, None], order

    def turned(vectors: Tensor) -> Tensor:
        with torch.autocast(device.type, enabled=False):
            return (vectors.float().view(size, -1, 3) @ turn).view(vectors.shape)

    vectors = anchors[slot], anchor_normals[slot], patches[slot], offsets, normals
    return Batch._make([*map(turned, vectors), edges.long(), *counts.float().unbind(1)])


def _stacked(arrays: tuple[NDArray[Any], ...], device: torch.device) -> Tensor:
    kind, shape = getattr(torch, arrays[0].dtype.name), (len(arrays), *arrays[0].shape)
    stack = torch.empty(shape, dtype=kind, pin_memory=device.type == "cuda")
    np.stack(arrays, out=stack.numpy())
    return stack.to(device, non_blocking=True)


def edge_loss(
    head: EdgeHead, features: Tensor, vertices: Tensor, edges: Tensor, is_used: Tensor
) -> tuple[Tensor, Tensor]:
    """Each example's cross-entropy summed over pairs, and its F1."""
    logits = head.logits(*head.factors(features, vertices), vertices, vertices)
    rows = torch.arange(logits.shape[1], device=logits.device)
    is_pair = is_used[:, :, None] & is_used[:, None] & (rows[:, None] != rows)
    start, end = edges.unbind(-1)
    true, is_edge = logits.flatten(1).gather(1, start * len(rows) + end), start != end
    everywhere = (F.softplus(logits) * is_pair).sum(2).sum(1) / 2
    found = ((logits > EDGE_LOGIT) & is_pair).sum(2).sum(1) / 2
    f1 = 2 * ((true > EDGE_LOGIT) & is_edge).sum(1) / (found + is_edge.sum(1))
    return everywhere + ((F.softplus(-true) - true) * is_edge).sum(1), f1


def batch_losses(network: AnchoredNetwork, batch: Batch, score: EdgeLoss) -> dict[str, Tensor]:
    anchors, count, most = batch.anchors, batch.vertex_count, batch.vertex_normals.shape[1]
    is_used = torch.arange(anchors.shape[1], device=count.device) < count[:, None]
    used, vertices = is_used[..., None].float(), (anchors + batch.offsets)[:, :most]

    def per_vertex(values: Tensor) -> Tensor:
        return (values.sum(-1) * is_used[:, :most]).sum(1) / count

    context = network.cloud_encoder(batch.patches, anchors)
    mean, log_variance = network.vae.encoder(vertices, batch.edges)
    code = mean + torch.randn_like(mean) * (log_variance / 2).exp()
    code = F.pad(code, (0, 0, 0, anchors.shape[1] - most)) * used

    latents = torch.cat([batch.offsets * OFFSET_GAIN, 2 * used - 1, code.detach()], -1)
    time = EARLIEST + (1 - EARLIEST) * torch.sigmoid(1.2 * torch.randn_like(count))
    time, noise = time.where(torch.rand_like(time) > FROM_NOISE, 1), torch.randn_like(latents)
    mixed = latents.lerp(noise, time[:, None, None])
    velocity = network.flow(mixed, time, context, anchors, batch.budget).float()
    # Every slot weighs the same: favouring the used ones would bias sampling to too many vertices.
    error = (velocity - (noise - latents)).square()

    # The decoder reads the flow's own guess where that is close, and otherwise a blurred truth.
    is_late, guess = time < LATE, mixed - time[:, None, None] * velocity.detach()
    doubt = (MOST_DOUBT * torch.rand_like(time).square()).where(~is_late, OFFSET_DOUBT)
    offsets = batch.offsets + torch.randn_like(anchors) * doubt[:, None, None]
    code = code * (torch.rand_like(time) > NO_CODE)[:, None, None]
    given = torch.cat([offsets * OFFSET_GAIN, 2 * used - 1, code], -1)
    guess[..., 3] = latents[..., 3]
    given = guess.where(is_late[:, None, None], given)
    decoded = network.vae.decoder(given, context, anchors, doubt)

    places = (anchors + latent_offsets(given.detach()))[:, :most].contiguous()
    features, is_vertex = decoded.features[:, :most].contiguous(), is_used[:, :most].contiguous()
    edge, f1 = score(network.vae.edge_head, features, places, batch.edges, is_vertex)
    miss = (decoded.vertices[:, :most] - vertices).square().sum(-1, keepdim=True)
    terms = {
        "edge": edge / count,
        "kl": per_vertex(mean.square() + log_variance.exp() - 1 - log_variance) / 2,
        "place": per_vertex((miss + 1e-4).sqrt()),
        "normal": per_vertex((decoded.vertex_normals[:, :most] - batch.vertex_normals).square())
        + (decoded.anchor_normals - batch.anchor_normals).square().sum(-1).mean(1),
        "offset": error[..., :3],
        "mask": error[..., 3],
        "code": error[..., 4:],
    }
    means = {name: values.mean() for name, values in terms.items()}
    total = torch.stack([WEIGHTS[name] * value for name, value in means.items()]).sum()
    return {"loss": total, **means, "edge_f1": f1.mean()}
