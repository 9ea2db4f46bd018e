"""Makes the examples, and trains the network that corrects automatic weights."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from osteo import _networks
from training.corpus import read_corpus
from training.parameters import to_bytes
from training.run import Run
from training.weights.dataset import examples_of, plain_examples
from training.weights.examples import Example
from training.weights.fit import fit
from training.weights.loss import loss_terms
from training.weights.network import Network

_STEPS, _COPIES = 6000, 28
_PLAIN_SHARE = 1 / 30


def scores(network: Network, examples: Sequence[tuple[str, Example]]) -> str:
    """Returns a line with each loss term, averaged within each family and then over families."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with torch.no_grad():
        for family, example in examples:
            for name, value in loss_terms(example, network(example.graph)).items():
                found[name][family].append(float(value))
    means = {name: np.mean([np.mean(own) for own in by.values()]) for name, by in found.items()}
    return ", ".join(f"{name} {mean:.3f}" for name, mean in means.items())


def train(run: Run) -> dict[str, bytes]:
    """Returns the network's parameters, under the name of its file."""
    characters, seed = list(read_corpus(run.corpus)), run.seed
    training = [one for one in characters if not run.holds_out(one.family)]
    if not training:
        raise run.empty_corpus()
    scored = [one for one in characters if run.holds_out(one.family)] or training
    originals = zip(scored, examples_of(scored, 1, seed), strict=True)
    scored_examples = [(character.family, own[0]) for character, own in originals]
    examples = [one for own in examples_of(training, run.copies or _COPIES, seed) for one in own]
    examples += plain_examples(round(_PLAIN_SHARE * len(examples)), seed)
    run.report(f"{len(examples):,} examples of {len(training)} characters")

    def report(step: int, network: Network) -> None:
        run.report(f"weights, step {step:,}: {scores(network, scored_examples)}")

    return {_networks.WEIGHTS: to_bytes(fit(examples, run.steps or _STEPS, seed, report))}
