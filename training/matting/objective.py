"""The loss, and the optimiser."""

from collections import defaultdict

import torch
from torch import Tensor
from torch.nn import functional

from training.matting.network import HALO

_SNAP = 0.02
"""As in the engine: alpha within this of 0 or 1 becomes exact."""


def loss_of(logits: Tensor, coarse: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and the mean absolute error of alpha."""
    inner = truth[..., HALO:-HALO, HALO:-HALO]
    logits, coarse = logits.float(), coarse.float()[..., HALO // 4 : -HALO // 4, HALO // 4 : -HALO // 4]
    error = ((logits.sigmoid() - _SNAP) / (1 - 2 * _SNAP)).clamp(0, 1) - inner
    mean = functional.avg_pool2d(inner, 4)
    soft = ((mean > 0.004) & (mean < 0.996)).float()

    def each(values: Tensor) -> Tensor:
        return values.mean((1, 2, 3))

    # Absolute error alone would drop every strand whose exact place is in doubt; the other terms keep its mass.
    absolute = each(error.abs())
    total = absolute + 0.5 * each(functional.avg_pool2d(error, 4).abs())
    total = total + 0.25 * (each(error.diff(dim=2).abs()) + each(error.diff(dim=3).abs()))
    total = total + 0.15 * each(functional.binary_cross_entropy_with_logits(logits, inner, reduction="none"))
    targets = torch.cat([mean, soft], 1)
    total = total + 0.12 * each(functional.binary_cross_entropy_with_logits(coarse, targets, reduction="none"))
    # Hard edges have small errors, and would be drowned out by fur.
    return (total * (absolute.detach() + 0.008) ** -0.7).mean(), absolute.detach().mean()


class Optimiser:
    """Muon (Jordan et al. 2024) for the hidden kernels, and Adam for the rest. `rate` runs from 1 to 0."""

    def __init__(self, network: torch.nn.Module) -> None:
        self._all = list(network.parameters())
        self.rate = self._all[0].new_zeros(())
        self._groups: dict[torch.Size, list[Tensor]] = defaultdict(list)
        rest = []
        for weight in self._all:
            (self._groups[weight.shape] if weight.ndim == 4 and len(weight) > 4 else rest).append(weight)
        self._momenta = {
            shape: torch.zeros_like(torch.stack(group)).flatten(2) for shape, group in self._groups.items()
        }
        self._adam_rate = self.rate.clone()
        self._adam = torch.optim.Adam(rest, self._adam_rate, (0.9, 0.99), capturable=self.rate.is_cuda)

    @torch.no_grad()
    def step(self) -> None:
        torch.nn.utils.clip_grad_norm_(self._all, 1.0)
        self._adam_rate.copy_(2e-3 * self.rate)
        self._adam.step()
        rate = 0.009 * self.rate
        for shape, group in self._groups.items():
            gradient = torch.stack([weight.grad for weight in group]).flatten(2)
            update = _orthogonalised(gradient.lerp(self._momenta[shape].lerp_(gradient, 0.05), 0.95))
            weights = torch.stack(group) * (1 - 0.025 * rate) - rate * update.reshape(-1, *shape).float()
            for weight, new in zip(group, weights, strict=True):
                weight.copy_(new)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """By five Newton-Schulz steps."""
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).bfloat16()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
