"""The network of ext/core/weights/auto/network.c, in PyTorch, with the noise that trains it."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from osteo._base.arrays import Indices
from training.weights.examples import CANDIDATES, Graph

OUTPUTS = 8  # The number of output columns, which ext/core/weights/auto/network.h describes.
WEIGHT, SLOPES, STIFF, RIGID, HOLD, HOLD_SLOPE = 0, slice(1, 4), 4, 5, 6, 7
_PAIR_FEATURES, _SAMPLE_FEATURES, _BONE_FEATURES = 32, 24, 48
# How many leading features of a sample describe its shell, and how many of a bone are measurements.
_SHELL_FEATURES, _BONE_MEASURES = 12, 15
_MESSAGES = 6

# Without noise and dropout, the network overfits a few hundred characters. One draw of noise is
# shared by a whole bone or shell, or it would average out in pooling.
_NOISE, _PAIR_NOISE, _DROPOUT = 0.35, 0.04, 0.25


class _Pooling(torch.autograd.Function):
    """A differentiable product with a SciPy sparse matrix, quicker than PyTorch's at this size."""

    @staticmethod
    def forward(ctx: Any, matrix: csr_array, rows: Tensor) -> Tensor:
        ctx.matrix = matrix
        return torch.from_numpy(matrix @ rows.detach().numpy())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, torch.from_numpy(ctx.matrix.T @ gradients[0].numpy())


def pool(matrix: csr_array, rows: Tensor) -> Tensor:
    pooled: Tensor = _Pooling.apply(matrix, rows)
    return pooled


def gather_matrix(indices: Indices, count: int) -> csr_array:
    """Returns the sparse matrix that gathers `indices` from `count` rows, with zeros for -1."""
    present = indices >= 0
    starts = np.append(0, np.cumsum(present)).astype(np.int32)
    ones = np.ones(starts[-1], np.float32)
    return csr_array((ones, indices[present], starts), (len(indices), count))


class Round(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.bone_context = nn.Linear(3 * width, width)
        self.sample_context = nn.Linear(2 * width, width)
        self.pair_hidden = nn.Linear(width + _MESSAGES * OUTPUTS, width)
        self.pair_update = nn.Linear(width, width)
        self.readout = nn.Linear(width, OUTPUTS)


class Network(nn.Module):
    """The graph network that corrects the proposal. Layers are declared in the file's order."""

    def __init__(self, width: int, rounds: int) -> None:
        super().__init__()
        self.bone_input = nn.Linear(_BONE_FEATURES, width)
        self.bone_family = nn.Linear(3 * width, width)
        self.sample_input = nn.Linear(_SAMPLE_FEATURES, width)
        self.pair_input = nn.Linear(_PAIR_FEATURES, width)
        self.first_readout = nn.Linear(width, OUTPUTS)
        self.rounds = nn.ModuleList(Round(width) for _ in range(rounds))

    def forward(self, graph: Graph) -> Tensor:
        """Returns the (pairs, OUTPUTS) outputs. The first column has the softmax weights."""
        pairs, samples = len(graph.priors), len(graph.sample_features)
        bones, shells = len(graph.bone_features), graph.shell_samples.shape[0]
        of_sample, of_bone = (
            gather_matrix(graph.samples, samples),
            gather_matrix(graph.bones, bones),
        )
        of_shell, of_parent = (
            gather_matrix(graph.shell_of_sample, shells),
            gather_matrix(graph.parents, pairs),
        )
        of_group = gather_matrix(graph.groups, graph.group_pairs.shape[0])
        priors, slots = torch.from_numpy(graph.priors), torch.from_numpy(graph.slots).long()

        def read_out(layer: nn.Linear, states: Tensor) -> Tensor:
            outputs = layer(states)
            table = torch.full((samples * CANDIDATES,), -1e4)
            table = table.scatter(0, slots, outputs[:, WEIGHT] + priors).view(samples, -1)
            table = table.T.contiguous()  # PyTorch's softmax is slow along a short last axis.
            weights = (table - table.detach().amax(0)).clamp(min=-30).exp()
            weights = (weights / weights.sum(0)).T.flatten().gather(0, slots)
            return torch.cat([weights[:, None], outputs[:, 1:]], 1)

        def with_relatives(states: Tensor) -> Tensor:
            above, below = pool(graph.bone_parents, states), pool(graph.bone_children, states)
            return self._drop(torch.cat([states, above, below], 1))

        pair_features, sample_features, bone_features = self._features(graph, of_bone, of_shell)
        states = torch.relu(
            self.pair_input(pair_features)
            + pool(of_sample, self.sample_input(sample_features))
            + pool(
                of_bone,
                self.bone_family(with_relatives(torch.relu(self.bone_input(bone_features)))),
            )
        )
        outputs = read_out(self.first_readout, states)
        for layers in self.rounds:
            assert isinstance(layers, Round)
            means = pool(of_sample.T, states * outputs[:, :1])
            shell_means = pool(of_shell, self._drop(pool(graph.shell_samples, means)))
            near = pool(graph.adjacent, outputs)
            messages = (
                outputs,
                near,
                pool(graph.adjacent, near),
                pool(graph.touching, outputs),
                pool(of_group, pool(graph.group_pairs, outputs)),
                pool(of_parent, outputs),
            )
            hidden = torch.relu(
                layers.pair_hidden(torch.cat([states, *messages], 1))
                + pool(of_sample, layers.sample_context(torch.cat([means, shell_means], 1)))
                + pool(of_bone, layers.bone_context(with_relatives(pool(graph.bone_pairs, states))))
            )
            states = states + layers.pair_update(hidden)
            outputs = read_out(layers.readout, states)
        return outputs

    def _drop(self, states: Tensor) -> Tensor:
        return nn.functional.dropout(states, _DROPOUT, self.training)

    def _features(
        self, graph: Graph, of_bone: csr_array, of_shell: csr_array
    ) -> tuple[Tensor, Tensor, Tensor]:
        pairs = torch.from_numpy(graph.pair_features).float()
        samples, bones = torch.tensor(graph.sample_features), torch.tensor(graph.bone_features)
        if self.training:
            bones[:, :_BONE_MEASURES] += _NOISE * torch.randn(len(bones), _BONE_MEASURES)
            by_shell = torch.randn(of_shell.shape[1], _SAMPLE_FEATURES)
            by_shell[:, _SHELL_FEATURES:] /= 2
            samples += _NOISE * pool(of_shell, by_shell)
            pairs = pairs + pool(of_bone, _PAIR_NOISE * torch.randn(len(bones), _PAIR_FEATURES))
        return pairs, samples, bones

    def layers(self) -> list[nn.Linear]:
        return [module for module in self.modules() if isinstance(module, nn.Linear)]

    @staticmethod
    def from_bytes(data: bytes) -> Network:
        """Returns the network whose parameters are `data`, as `to_bytes` writes them."""
        count, _, width = struct.unpack_from("<3i", data, 8)
        network, offset = Network(width, count // 5 - 1), 12
        for layer in network.layers():
            shape = (layer.in_features + 1, layer.out_features)
            matrix = torch.tensor(np.ndarray(shape, "<f4", data, offset + 8))
            layer.weight.data, layer.bias.data = matrix[:-1].T, matrix[-1]
            offset += 8 + 4 * matrix.numel()
        return network
