"""Trains the model that corrects automatic weights, and writes its file."""

from __future__ import annotations

import time
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
import torch

from osteo import _networks
from osteo._base.files import write_atomically
from training.corpus import read_corpus
from training.dataset import examples_of, plain_examples
from training.examples import Example
from training.fit import fit
from training.loss import loss_terms
from training.network import Network

_SHIPPED = Path(_networks.__file__).with_name(_networks.WEIGHTS)
_FOLDS = 3
_PLAIN_SHARE = 1 / 30


def fold_of(family: str) -> int:
    return int(np.random.default_rng(zlib.crc32(family.encode())).integers(_FOLDS))


def scores(network: Network, examples: Sequence[tuple[str, Example]]) -> str:
    """Returns a line with each loss term, averaged within each family and then over families."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with torch.no_grad():
        for family, example in examples:
            for name, value in loss_terms(example, network(example.graph)).items():
                found[name][family].append(float(value))
    means = {name: np.mean([np.mean(own) for own in by.values()]) for name, by in found.items()}
    return ", ".join(f"{name} {mean:.3f}" for name, mean in means.items())


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Default: the shipped file, unless a fold is held out.",
)
@click.option(
    "--hold-out",
    type=click.IntRange(0, _FOLDS - 1),
    help="Score on this third of the families, and do not train on it.",
)
@click.option("--steps", type=click.IntRange(1), default=6000, help="Of two examples each.")
@click.option("--copies", type=click.IntRange(1), default=28, help="Of a family's only character.")
@click.option("--seed", type=click.IntRange(0), default=0)
def main(
    corpus: Path, output: Path | None, hold_out: int | None, steps: int, copies: int, seed: int
) -> None:
    start = time.monotonic()
    characters = list(read_corpus(corpus))
    training = [one for one in characters if fold_of(one.family) != hold_out]
    if not training:
        raise click.UsageError(f"{corpus} has no wild/train/*.npz or characters/*.glb to train on")
    scored = [one for one in characters if fold_of(one.family) == hold_out] or training
    originals = zip(scored, examples_of(scored, 1, seed), strict=True)
    scored_examples = [(character.family, own[0]) for character, own in originals]
    examples = [example for own in examples_of(training, copies, seed) for example in own]
    examples += plain_examples(round(_PLAIN_SHARE * len(examples)), seed)
    click.echo(f"{len(examples):,} examples of {len(training)} characters")

    def report(step: int, network: Network) -> None:
        minutes = (time.monotonic() - start) / 60
        click.echo(f"step {step:,}, {minutes:.1f} min: {scores(network, scored_examples)}")

    parameters = fit(examples, steps, seed, report).to_bytes()
    if output := output or (_SHIPPED if hold_out is None else None):
        write_atomically(output, [parameters])
        click.echo(f"Wrote {output}")


if __name__ == "__main__":
    main()
