"""Muon for the transformer blocks' matrices, and AdamW for everything else."""

from collections import defaultdict

import torch
from torch import Tensor, nn

from ..generate.device import has_bf16

ADAM_RATE, ADAM_DECAY, BETAS = 1.5e-3, 0.01, (0.9, 0.98)
MUON_RATE, MUON_DECAY, MOMENTUM = 8e-3, 0.02, 0.95
LARGEST_GRADIENT = 2.0


class Optimiser:
    def __init__(self, network: nn.Module) -> None:
        named = {name: p for name, p in network.named_parameters() if p.requires_grad}
        self.parameters: list[Tensor] = list(named.values())
        # Matrices of one shape are stepped together, in a few large operations.
        self._matrices: dict[str, list[Tensor]] = defaultdict(list)
        others = []
        for name, parameter in named.items():
            if ".blocks." in f".{name}" and name.endswith("weight") and parameter.ndim == 2:
                self._matrices[str(tuple(parameter.shape))].append(parameter)
            else:
                others.append(parameter)
        self._momenta = {
            shape: group[0].new_zeros(len(group), *group[0].shape)
            for shape, group in self._matrices.items()
        }
        self._adam = torch.optim.AdamW(others, betas=BETAS, weight_decay=ADAM_DECAY, fused=True)

    def gradients(self) -> list[Tensor]:
        """One for every parameter, so that ranks which used different parts can exchange them."""
        return [_gradient(parameter) for parameter in self.parameters]

    @torch.no_grad()
    def step(self, rate: float) -> Tensor:
        """Uses up the gradients, and returns their norm. It never waits for the GPU."""
        norm = nn.utils.clip_grad_norm_(self.parameters, LARGEST_GRADIENT)
        self._adam.param_groups[0]["lr"] = rate * ADAM_RATE
        vars(self._adam)["found_inf"] = (~norm.isfinite()).float()  # Makes it skip the step.
        self._adam.step()
        for shape, group in self._matrices.items():
            gradient = torch.stack([_gradient(p) for p in group]).nan_to_num_(0, 0, 0)
            momentum = self._momenta[shape].lerp_(gradient, 1 - MOMENTUM)
            update = orthogonalised(gradient.lerp_(momentum, MOMENTUM))
            size = rate * MUON_RATE * max(1, update.shape[1] / update.shape[2]) ** 0.5
            torch._foreach_mul_(group, 1 - rate * MUON_RATE * MUON_DECAY)
            torch._foreach_add_(group, update.unbind(), alpha=-size)
        for parameter in self.parameters:
            parameter.grad = None
        return norm

    def state(self) -> dict[str, Tensor]:
        state = {f"muon.{shape}": momentum for shape, momentum in self._momenta.items()}
        for index, moments in self._adam.state_dict()["state"].items():
            state |= {f"adam.{index}.{name}": value for name, value in moments.items()}
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        for shape, momentum in self._momenta.items():
            momentum.copy_(state[f"muon.{shape}"])
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in state.items():
            if key.startswith("adam."):
                _, index, name = key.split(".")
                moments[int(index)][name] = value
        self._adam.load_state_dict({**self._adam.state_dict(), "state": moments})


def orthogonalised(matrices: Tensor) -> Tensor:
    """Brings every singular value of (n, rows, columns) matrices near 1, by Newton-Schulz steps."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.bfloat16() if has_bf16(matrices.device) else matrices
    x = x.mT if is_tall else x
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return (x.mT if is_tall else x).float().contiguous()


def _gradient(parameter: Tensor) -> Tensor:
    if parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad
