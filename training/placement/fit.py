"""Trains one placement network on one thread."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from osteo._placement import networks
from training.placement import batches
from training.placement.examples import Example
from training.placement.network import PointTransformer

_BATCH, _WARM_UP, _REPORTS = 12, 40, 8
_MUON_RATE, _ADAM_RATE, _MOMENTUM, _WEIGHT_DECAY = 0.012, 4e-3, 0.92, 0.04


@dataclass(frozen=True)
class Recipe:
    shape: networks.Network
    width: int
    depth: int
    steps: int
    kinds: tuple[str, ...]  # The kinds of example that it learns from.
    viewer: batches.Viewer


RECIPES = {
    "body": Recipe(networks.BODY, 96, 5, 6000, ("humanoid", "quadruped"), batches.view_of_body),
    "hand": Recipe(networks.HAND, 64, 4, 4500, ("hand",), batches.view_of_hand),
    "axes": Recipe(
        networks.AXES, 64, 4, 7000, ("humanoid", "quadruped", "any"), batches.view_of_axes
    ),
}


def _orthogonalized(matrices: Tensor) -> Tensor:
    """Returns roughly the nearest orthogonal matrices, by Muon's iteration (Jordan et al. 2024)."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if is_tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.mT * (x.shape[2] / x.shape[1]) ** 0.5 if is_tall else x


def fit(
    recipe: Recipe, examples: Sequence[Example], seed: int, report: Callable[[str], object]
) -> PointTransformer:
    """Returns the trained network. Muon trains the blocks' matrices, and AdamW all the rest."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    rng, own = np.random.default_rng(seed), [one for one in examples if one.kind in recipe.kinds]
    network = PointTransformer(recipe.shape, recipe.width, recipe.depth)
    by_shape, others = defaultdict[Any, list[Tensor]](list), list[Tensor]()
    for name, parameter in network.named_parameters():
        is_matrix = name.startswith("blocks") and parameter.ndim == 2
        (by_shape[parameter.shape] if is_matrix else others).append(parameter)
    adam = torch.optim.AdamW(others, _ADAM_RATE, (0.9, 0.98), weight_decay=0.01, fused=True)
    momenta = {shape: torch.zeros(len(group), *shape) for shape, group in by_shape.items()}
    recent: dict[str, list[float]] = defaultdict(list)
    for step in range(recipe.steps):
        views = [recipe.viewer(own[i], rng) for i in rng.integers(len(own), size=_BATCH)]
        terms = network.loss_terms(batches.batch_of(recipe.shape, views))
        network.zero_grad()
        torch.autograd.backward(sum(terms.values(), torch.zeros(())))
        clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        rate = min((step + 1) / _WARM_UP, 1, 1.25 * (1 - step / recipe.steps))
        adam.param_groups[0]["lr"] = _ADAM_RATE * rate
        adam.step()
        for shape, group in by_shape.items():
            gradients = torch.stack([one.grad for one in group if one.grad is not None])
            nesterov = gradients.lerp(momenta[shape].lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM)
            for parameter, update in zip(group, _orthogonalized(nesterov), strict=True):
                parameter.data.mul_(1 - _MUON_RATE * rate * _WEIGHT_DECAY)
                parameter.data.sub_(update, alpha=_MUON_RATE * rate)
        for name, value in terms.items():
            recent[name].append(value.item())
        if (step + 1) % max(recipe.steps // _REPORTS, 1) == 0:
            means = ", ".join(f"{name} {np.mean(values):.4f}" for name, values in recent.items())
            report(f"step {step + 1:,}: {means}")
            recent.clear()
    return network
