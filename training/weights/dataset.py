"""Turns a corpus into the examples that the network is trained on."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import osteo
from training.corpus import Character
from training.weights.augment import augmented
from training.weights.examples import Example, example_of
from training.weights.plain_shapes import plain_shape


def examples_of(characters: Sequence[Character], copies: int, seed: int) -> list[list[Example]]:
    """Returns for each character its own example, and then those of its augmented copies.

    A family of one character gives `copies` examples, and a family of n gives sqrt(n) times as many
    in all, so that one author's habits do not drown out the others'.
    """
    sizes = Counter(character.family for character in characters)
    counts = [max(1, round(copies / sizes[character.family] ** 0.5)) for character in characters]
    with ProcessPoolExecutor(osteo.thread_count(), get_context("spawn")) as pool:
        return list(pool.map(_copies, characters, counts, [seed] * len(counts)))


def _copies(character: Character, count: int, seed: int) -> list[Example]:
    osteo.set_thread_count(1)
    rng = np.random.default_rng([seed, zlib.crc32(character.name.encode())])
    return [example_of(augmented(character, rng) if k else character, rng) for k in range(count)]


def plain_examples(count: int, seed: int) -> list[Example]:
    rng = np.random.default_rng(seed)
    return [example_of(plain_shape("plain", rng), rng) for _ in range(count)]
