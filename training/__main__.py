"""Trains the networks that ship with Osteo, and writes their files."""

from __future__ import annotations

import time
from pathlib import Path

import click

from osteo import _networks
from osteo._base.files import write_atomically
from training.placement.train import train as train_placement
from training.run import FOLDS, Run
from training.weights.train import train as train_weights

_TRAINERS = {"weights": train_weights, "placement": train_placement}


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--only", type=click.Choice(list(_TRAINERS)), help="Train only this feature's networks."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write. Default: that of the shipped files, unless a fold is held out.",
)
@click.option(
    "--hold-out",
    type=click.IntRange(0, FOLDS - 1),
    help="Score on this third of the families, and do not train on it.",
)
@click.option("--steps", type=click.IntRange(1), help="For each network. Default: its own.")
@click.option("--copies", type=click.IntRange(1), help="Of a family's only character.")
@click.option("--seed", type=click.IntRange(0), default=0)
def main(
    corpus: Path,
    only: str | None,
    output: Path | None,
    hold_out: int | None,
    steps: int | None,
    copies: int | None,
    seed: int,
) -> None:
    run = Run(corpus, hold_out, steps, copies, seed, time.time())
    folder = output or (Path(_networks.__file__).parent if hold_out is None else None)
    for feature in [only] if only else _TRAINERS:
        for name, parameters in _TRAINERS[feature](run).items():
            if folder:
                write_atomically(folder / name, [parameters])
                click.echo(f"Wrote {folder / name}")


if __name__ == "__main__":
    main()
