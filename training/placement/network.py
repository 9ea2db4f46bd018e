"""The network of ext/core/nn/point_transformer.h in PyTorch, and its loss."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, rms_norm, scaled_dot_product_attention, softplus

from osteo._placement.networks import VOTE_SIZE, Network
from training.placement.batches import Batch

_SLOPES = torch.tensor([0, 0.5, 2, 8])
_HEADS = len(_SLOPES)
_LOG_TYPICAL_ERROR = -2.3


def _normed(states: Tensor) -> Tensor:
    return rms_norm(states, states.shape[-1:], eps=1e-6)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project, self.output = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.hidden, self.back = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        for layer in (self.output, self.back):
            layer.weight.data *= 0.3

    def forward(self, states: Tensor, centres: Tensor, bias: Tensor) -> Tensor:
        """`centres` is zero but for the first three values of each head."""
        projected = self.project(_normed(states)).unflatten(2, (3, _HEADS, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        values = torch.addcmul(centres, values, (torch.arange(values.shape[3]) >= 3).float())
        attended = scaled_dot_product_attention(queries, keys, values, bias) - centres
        states = states + self.output(attended.transpose(1, 2).flatten(2))
        result: Tensor = states + self.back(self.hidden(_normed(states)).relu_())
        return result


class PointTransformer(nn.Module):
    def __init__(self, shape: Network, width: int, depth: int) -> None:
        super().__init__()
        self.shape = shape
        self.first, self.second = nn.Linear(6, 24), nn.Linear(24, 48)
        self.from_points = nn.Linear(48, width)
        self.from_features = nn.Linear(shape.feature_count, width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(depth))
        self.read_out = nn.Linear(width, shape.output_count)
        self.from_features.weight.data.uniform_(-0.2, 0.2)
        self.read_out.weight.data *= 0.1
        self.read_out.bias.data.zero_()[4 : VOTE_SIZE * shape.landmark_count : VOTE_SIZE] = (
            _LOG_TYPICAL_ERROR
        )

    def forward(self, points: Tensor, features: Tensor) -> Tensor:
        pooled = self.second(self.first(points).relu_()).max(dim=2).values
        states = self.from_points(pooled) + self.from_features(features)
        centres = features[:, None, :, :3]
        bias = -_SLOPES[:, None, None] * torch.cdist(centres, centres).square()
        padded = nn.functional.pad(centres, (0, states.shape[2] // _HEADS - 3))
        for block in self.blocks:
            states = block(states, padded, bias)
        outputs: Tensor = self.read_out(_normed(states))
        return outputs

    def loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        """Returns the terms of the loss, each weighted and taken over what the batch knows."""
        shape, features = self.shape, torch.from_numpy(batch.features)
        out = self(torch.from_numpy(batch.points), features)
        sizes = [VOTE_SIZE * shape.landmark_count, shape.summary_size, shape.part_count]
        votes, summary, parts, _ = out.split([*sizes, shape.output_count - sum(sizes)], dim=2)
        summary, labels = summary.mean(dim=1), torch.from_numpy(batch.labels).long()
        targets = torch.from_numpy(batch.parts).long()
        terms = {"parts": 0.06 * _mean_entropy(parts.flatten(0, 1), targets.flatten())}
        if shape.landmark_count:
            votes = votes.unflatten(2, (-1, VOTE_SIZE))
            terms |= _landmark_terms(votes, features[:, :, None, :3], batch)
        else:
            wanted, known = _known(batch.directions)
            misses = (summary[:, :6].unflatten(1, (2, 3)) - wanted).norm(dim=2)
            terms["directions"], summary = 0.3 * (misses * known).mean(), summary[:, 6:]
        if summary.shape[1] == 1:
            terms["class"] = 0.03 * softplus(summary[:, 0] * (1 - 2 * labels)).mean()
        else:
            terms["class"] = 0.06 * _mean_entropy(summary, labels)
        return terms


def _known(points: np.ndarray[tuple[int, ...], np.dtype[np.float64]]) -> tuple[Tensor, Tensor]:
    values = torch.from_numpy(points).float()
    return values.nan_to_num(), (~values[..., 0].isnan()).float()


def _mean_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    total = cross_entropy(logits, labels, ignore_index=-1, reduction="sum", label_smoothing=0.02)
    return total / (labels >= 0).sum().clamp(min=1)


def _landmark_terms(votes: Tensor, centres: Tensor, batch: Batch) -> dict[str, Tensor]:
    wanted, known = _known(batch.landmarks)
    shares = known / known.sum().clamp(min=1)
    offsets, logits, log_errors = votes[..., :3], votes[..., 3], votes[..., 4]
    weights, to_wanted = logits.softmax(dim=1), wanted[:, None] - centres
    vote_misses = offsets - to_wanted
    misses = (weights[..., None] * vote_misses).sum(dim=1).norm(dim=2)
    # Each patch near a landmark must find it alone, which teaches much faster than the mean does.
    nearness = (-6 * to_wanted.square().sum(dim=3)).softmax(dim=1)
    alone = (nearness * vote_misses.square().sum(dim=3).add(1e-6).sqrt()).sum(dim=1)
    log_error = (weights.detach() * log_errors).sum(dim=1)
    likelihood = misses.detach() * (-log_error).exp() + log_error
    return {
        "landmarks": (misses * shares).sum(),
        "votes": 0.3 * (alone * shares).sum(),
        "errors": 0.02 * (likelihood * shares).sum(),
    }
