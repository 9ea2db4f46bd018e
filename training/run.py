"""The settings of one training run, which every trainer takes."""

from __future__ import annotations

import time
import zlib
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

FOLDS = 3


@dataclass(frozen=True)
class Run:
    corpus: Path
    hold_out: int | None
    steps: int | None
    copies: int | None
    seed: int
    started: float

    def holds_out(self, family: str) -> bool:
        fold = np.random.default_rng(zlib.crc32(family.encode())).integers(FOLDS)
        return int(fold) == self.hold_out

    def report(self, message: str) -> None:
        click.echo(f"{(time.time() - self.started) / 60:4.1f} min: {message}")

    def empty_corpus(self) -> click.UsageError:
        return click.UsageError(
            f"{self.corpus} has no wild/train/*.npz or characters/*.glb to train on"
        )
