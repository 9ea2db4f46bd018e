"""Makes the examples, and trains the three networks in two processes."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import torch

from training.parameters import to_bytes
from training.placement.batches import batch_of
from training.placement.examples import Example, examples_of
from training.placement.figures import read_figures
from training.placement.fit import RECIPES, Recipe, fit
from training.placement.network import PointTransformer
from training.run import Run

_COPIES = 64
# The examples to train and to score on. Forked workers inherit them, which saves a large copy.
_shared: list[Sequence[Example]] = []


def train(run: Run) -> dict[str, bytes]:
    """Returns the parameters of each network, by the name of its file."""
    figures = list(read_figures(run.corpus))
    training = [one for one in figures if not run.holds_out(one.family)]
    if not any(one.kind == "humanoid" for one in training):
        raise run.empty_corpus()
    scored = [one for one in figures if run.holds_out(one.family)] or training
    _shared[:] = examples_of(training, run.copies or _COPIES, run.seed), examples_of(scored, 1, 0)
    run.report(f"{len(_shared[0]):,} examples of {len(training)} characters")
    with ProcessPoolExecutor(2, get_context("fork")) as pool:
        files = pool.map(_train_one, RECIPES, [run] * len(RECIPES))
        return {
            recipe.shape.file: data for recipe, data in zip(RECIPES.values(), files, strict=True)
        }


def _train_one(name: str, run: Run) -> bytes:
    recipe = replace(RECIPES[name], steps=run.steps or RECIPES[name].steps)
    network = fit(recipe, _shared[0], run.seed, lambda line: run.report(f"{name}, {line}"))
    run.report(f"{name}, on the characters as they are: {_scores(network, recipe, _shared[1])}")
    return to_bytes(network)


def _scores(network: PointTransformer, recipe: Recipe, examples: Sequence[Example]) -> str:
    rng = np.random.default_rng(0)
    views = [recipe.viewer(example, rng) for example in examples if example.kind in recipe.kinds]
    if not views:
        return "none to score"
    with torch.no_grad():
        terms = network.loss_terms(batch_of(recipe.shape, views))
    return ", ".join(f"{name} {float(value):.4f}" for name, value in terms.items())
