"""The paper's losses, for the MeshVAE and for the flow."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ...generate.paper.features import adjacency
from ...generate.paper.network import PaperNetwork
from ...generate.paper.rope import voxel_indices
from ...generate.paper.sampler import shifted
from ...generate.paper.vae import MeshVAE
from .pairing import pair_up
from .stock import Rows, Spots, Stock

WEIGHTS = {"mask": 1, "position": 10, "normal": 1, "edge": 1, "kl": 1e-3}
NON_EDGE_WEIGHT = 0.01  # The paper's λ


def vae_losses(vae: MeshVAE, rows: Rows) -> dict[str, Tensor]:
    mean, log_variance = (x.float() for x in vae.encoder(rows.features))
    latents = mean + (log_variance / 2).exp() * torch.randn_like(mean)
    latents, is_own = _without_padding_in_half(latents, rows.is_vertex)
    decoded, mask = vae.decoder(latents)
    with torch.autocast(mask.device.type, enabled=False):  # Positions need more than eight bits.
        found, real = vae.decoder.vertices(decoded.float()), rows.is_vertex.float()
        left, right = vae.edge_factors(found.embeddings)
        mask = F.binary_cross_entropy_with_logits(mask.float(), real, reduction="none")
        losses = {
            "mask": _mean(mask, is_own),
            "position": _mean((found.positions - rows.positions).square().sum(-1), real),
            "normal": _mean((found.normals - rows.normals).square().mean(-1), real),
            "edge": edge_loss(left @ right.mT, adjacency(rows.neighbours), rows.is_vertex),
        }
    if vae.config.latent_width:
        losses["kl"] = (mean.square() + log_variance.exp() - log_variance - 1).mean() / 2
    return {"loss": torch.stack([WEIGHTS[k] * loss for k, loss in losses.items()]).sum(), **losses}


def edge_loss(scores: Tensor, is_edge: Tensor, is_vertex: Tensor) -> Tensor:
    """L_pos + λ·(non-edges / edges)·L_neg over (b, r, r) pairs. Each L is a mean cross-entropy."""
    is_pair = (is_vertex[:, :, None] & is_vertex[:, None]).triu(1)
    each = F.softplus(torch.where(is_edge, -scores, scores))
    weights = torch.where(is_edge, 1, NON_EDGE_WEIGHT) * is_pair
    return (each * weights).sum() / (is_edge & is_pair).sum()


def flow_losses(network: PaperNetwork, stock: Stock, batch: Tensor) -> dict[str, Tensor]:
    """Regresses noise - x₀ at xₜ = (1 - t)·x₀ + t·noise."""
    config, merge = network.config, network.config.vae.merge
    spots = stock.spots(batch, config.vae.rows)
    # Without learned positions the tokens are a set, so how they are paired is ours to choose.
    is_set = not config.dit.learns_positions
    if is_set and config.dit.rotates:
        spots = _beside_vertices(spots, *stock.vertices(batch), merge)
    with torch.no_grad():
        latents = network.vae.encoder(stock.rows(batch, spots).features)[0].float()
    latents = (latents - config.latent_mean) / config.latent_deviation
    noise = torch.randn_like(latents)
    if is_set and not config.dit.rotates:
        everyone = torch.ones_like(noise[..., 0], dtype=torch.bool)
        noise = noise.take_along_dim(pair_up(latents, noise, everyone)[..., None], 1)

    time = shifted(torch.rand(len(batch), device=batch.device), config.shift)
    voxels, tokens = voxel_indices(spots.positions[:, ::merge], config.voxels), None
    if network.points is not None:
        tokens = network.points(stock.spots(batch, config.cloud_points).positions)
    share = stock.counts[batch] / config.vae.latents
    velocity = network.dit(latents.lerp(noise, time[:, None, None]), time, voxels, tokens, share)
    return {"loss": F.mse_loss(velocity.float(), noise - latents)}


def _beside_vertices(spots: Spots, vertices: Tensor, is_vertex: Tensor, merge: int) -> Spots:
    """Reorders the cloud, which is each latent's first spot, so that each lies near its vertex.

    The cloud stays as even as at generation. Points that no vertex takes become the padding.
    """
    choice = pair_up(vertices[:, ::merge], spots.positions[:, ::merge], is_vertex[:, ::merge])
    order = (merge * choice[..., None] + torch.arange(merge, device=choice.device)).flatten(1)
    return Spots(*(part.take_along_dim(order[..., None], 1) for part in spots))


def _without_padding_in_half(latents: Tensor, is_vertex: Tensor) -> tuple[Tensor, Tensor]:
    """Generation decodes the padding's latents too, and reconstruction does not, so teach both.

    To attention, repeating the real latents is much like having no others, and keeps the shapes
    fixed. Also gives which (b, r) rows still come from their own latent.
    """
    size, count = latents.shape[:2]
    merge, own = is_vertex.shape[1] // count, torch.arange(count, device=latents.device)
    kept = is_vertex[:, ::merge].sum(1, keepdim=True)
    kept[size // 2 :] = count
    is_own = (own < kept)[..., None].expand(-1, -1, merge).flatten(1)
    return latents.take_along_dim((own % kept)[..., None], 1), is_own


def _mean(values: Tensor, counts: Tensor) -> Tensor:
    return (values * counts).sum() / counts.sum()
