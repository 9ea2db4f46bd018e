"""How far the network's weights are from the artist's, at rest and in motion."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from training.weights.examples import CANDIDATES, EDGES, POINTS, RIGID_EDGES, TIES, Example
from training.weights.network import (
    HOLD,
    HOLD_SLOPE,
    RIGID,
    SLOPES,
    STIFF,
    WEIGHT,
    gather_matrix,
    pool,
)

# The coefficient of each of `loss_terms` in the total loss.
TERM_WEIGHTS = {
    "l1": 1.0,
    "cross_entropy": 0.08,
    "stray": 0.7,
    "stretch": 0.5,
    "warp": 1.5,
    "gap": 0.3,
    "beliefs": 0.03,
}
_VISIBLE = 0.01  # The least distance that a viewer notices, as a fraction of the character's size.


def decode(example: Example, outputs: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the weights by bone at the example's nodes, and the mean outputs of their cells.

    This follows ext/core/weights/auto/correction.c, up to where that sharpens the weights.
    """
    graph = example.graph
    samples = len(graph.sample_features)
    table = np.full(samples * CANDIDATES, -1, np.int32)
    table[graph.slots] = np.arange(len(graph.slots))
    pairs = np.ascontiguousarray(table.reshape(samples, -1)[example.cells].T)
    linear = torch.cat([outputs[:, WEIGHT, None].log(), outputs[:, SLOPES]], 1)
    terms = torch.ones(*pairs.shape, linear.shape[1])
    terms[..., 1:] = torch.from_numpy(example.offsets).transpose(0, 1)
    products = pool(gather_matrix(pairs.ravel(), len(outputs)), linear) * terms.flatten(0, 1)
    logits = (products @ torch.ones(linear.shape[1])).view(pairs.shape)
    exponentials = (logits.clamp(-40, 20).exp()) * torch.from_numpy(pairs >= 0)
    weights = torch.zeros(example.weights.shape).scatter_add(
        1, torch.from_numpy(graph.bones[pairs].T).long(), (exponentials / exponentials.sum(0)).T
    )
    means = pool(gather_matrix(graph.samples, samples).T, outputs * outputs[:, :1].detach())
    return weights, pool(gather_matrix(example.cells, samples), means)


def loss_terms(example: Example, outputs: Tensor) -> dict[str, Tensor]:
    """Returns the terms of the loss, by name.

    All but "cross_entropy" and "beliefs" are also what a review of the weights would measure.
    "beliefs" is the binary cross-entropy of the STIFF, RIGID and HOLD outputs.
    """
    ours, means = decode(example, outputs)
    wanted, rest = torch.from_numpy(example.weights.toarray()), torch.from_numpy(example.points)
    poses = torch.from_numpy(example.poses).permute(0, 2, 1)
    homogeneous = torch.cat([rest, torch.ones(len(rest), 1)], 1).T

    def posed(weights: Tensor) -> Tensor:
        """Returns the nodes' (poses, 3, nodes) positions under linear blend skinning."""
        blended = (poses.flatten(0, 1) @ weights.T).view(len(poses), 3, 4, -1)
        return (blended * homogeneous).sum(2)

    def length(vectors: Tensor) -> Tensor:
        return ((vectors * vectors).sum(-2) + 1e-12).sqrt()

    def spans(points: Tensor) -> tuple[Tensor, ...]:
        between = length(points[..., POINTS::2] - points[..., POINTS + 1 :: 2])
        return tuple(between.split([EDGES, RIGID_EDGES, TIES], -1))

    got, goal = posed(ours), posed(wanted)
    (edges, rigid, ties), (goal_edges, _, goal_ties) = spans(got), spans(goal)
    rest_edges, rest_rigid, rest_ties = spans(rest.T)
    off = length((got - goal)[..., :POINTS]).mean(0) / _VISIBLE
    together = ((goal_ties - rest_ties).amax(0) < _VISIBLE / 2).float()
    # On a coarse mesh a tie ends at a corner that may be far off, so a long tie may stretch more.
    held = ((goal_ties - rest_ties).amax(0) < _VISIBLE / 2 + rest_ties / 4).float()
    parting = (ties - rest_ties).clamp(min=0).amax(0) / _VISIBLE

    first, second = slice(-2 * TIES, None, 2), slice(1 - 2 * TIES, None, 2)
    apart = (ours[first] - ours[second]).detach().abs().sum(1)
    both = means[first] + means[second]
    beliefs = (
        (means[:POINTS, STIFF], (wanted[:POINTS].amax(1) > 0.98).float(), 1),
        (means[:POINTS, RIGID], torch.from_numpy(example.rigid_shell[:POINTS]).float(), 1),
        (both[:, HOLD] + apart * both[:, HOLD_SLOPE], held, 2 * example.has_ties),
    )
    ours, wanted = ours[:POINTS], wanted[:POINTS]
    return {
        "l1": (ours - wanted).abs().sum() / POINTS,
        "cross_entropy": -(wanted * (ours + 1e-3).log()).sum() / POINTS,
        "stray": (off**1.5 / (1 + off**1.5)).mean(),
        "stretch": ((edges - goal_edges).abs() / (rest_edges + 1e-3)).mean(),
        "warp": ((rigid - rest_rigid).abs() / (rest_rigid + 1e-3)).mean() * example.has_rigid_edges,
        "gap": (together * parting.clamp(max=5)).mean() * example.has_ties,
        "beliefs": torch.stack(
            [
                count * binary_cross_entropy_with_logits(logit, truth)
                for logit, truth, count in beliefs
            ]
        ).sum(),
    }


def loss(terms: dict[str, Tensor]) -> Tensor:
    return torch.stack([TERM_WEIGHTS[name] * value for name, value in terms.items()]).sum()
