"""Trains the network by synchronous data parallelism, in two processes with an example each.

The network is too small for PyTorch's own threads to help. The processes exchange their gradients
and take the same step, so the result depends on the seed alone.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from multiprocessing import get_context
from multiprocessing.connection import Connection

import numpy as np
import torch
from torch.nn.utils import clip_grad_norm_, parameters_to_vector

from training.weights.examples import Example
from training.weights.loss import loss, loss_terms
from training.weights.network import Network

_WIDTH, _ROUNDS = 32, 3
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP = 3.5e-3, 0.15, 100
# The result is a moving average of the parameters, over about this fraction of the steps.
_AVERAGED = 0.1
_REPORTS = 8

Report = Callable[[int, Network], None]


def fit(examples: Sequence[Example], steps: int, seed: int, report: Report) -> Network:
    """Returns the trained network. A few times, `report` gets the step and the network so far."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    network = Network(_WIDTH, _ROUNDS)
    context = get_context("fork")  # Forking shares the examples, which take gigabytes.
    own, other = context.Pipe()
    arguments = (network, examples, steps, seed)
    partner = context.Process(target=_training_loop, args=(*arguments, other, None), daemon=True)
    partner.start()
    other.close()
    try:
        return _training_loop(*arguments, own, report)
    finally:
        partner.kill()


def _batches(examples: Sequence[Example], seed: int) -> Iterator[tuple[int, int]]:
    """Yields pairs of examples of similar size, so that neither process waits long."""
    rng = np.random.default_rng(seed)
    sizes = np.array([len(example.graph.priors) for example in examples])
    while True:
        order = np.argsort(sizes * rng.uniform(0.85, 1.15, len(sizes)))
        for first in rng.permutation(np.arange(0, len(order), 2)):
            yield int(order[first]), int(order[(first + 1) % len(order)])


def _training_loop(
    network: Network,
    examples: Sequence[Example],
    steps: int,
    seed: int,
    partner: Connection,
    report: Report | None,
) -> Network:
    """Runs one process's AdamW loop. Rank 0 has the `report`, and keeps the average."""
    rank = int(report is None)
    torch.manual_seed(2 * seed + rank + 1)
    parameters = list(network.parameters())
    optimizer = torch.optim.AdamW(
        parameters, _LEARNING_RATE, (0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True
    )
    mean: Network = copy.deepcopy(network).eval().requires_grad_(False)
    for step, batch in zip(range(steps), _batches(examples, seed), strict=False):
        optimizer.zero_grad()
        example = examples[batch[rank]]
        torch.autograd.backward(loss(loss_terms(example, network(example.graph))))
        clip_grad_norm_(parameters, 1.0, foreach=True)
        _all_reduce_gradients(
            [one.grad for one in parameters if one.grad is not None], partner, rank
        )
        cosine = 0.52 + 0.48 * math.cos(math.pi * step / steps)
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * min((step + 1) / _WARM_UP, cosine)
        optimizer.step()
        if report:
            for averaged, latest in zip(mean.parameters(), parameters, strict=True):
                averaged.lerp_(latest.detach(), 1 / (1 + _AVERAGED * step))
            if (step + 1) % max(steps // _REPORTS, 1) == 0:
                report(step + 1, mean)
    return mean


def _all_reduce_gradients(gradients: list[torch.Tensor], partner: Connection, rank: int) -> None:
    own = parameters_to_vector(gradients)
    if rank == 0:  # If both processes sent first, both could block on a full pipe.
        partner.send_bytes(own.numpy().tobytes())
    other = torch.frombuffer(bytearray(partner.recv_bytes()), dtype=torch.float32)
    if rank == 1:
        partner.send_bytes(own.numpy().tobytes())
    for gradient, part in zip(gradients, other.split([g.numel() for g in gradients]), strict=True):
        gradient += part.view_as(gradient)
