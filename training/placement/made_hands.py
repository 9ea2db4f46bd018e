"""Generated left hands with any count of fingers, since the corpus's rigs mostly have five."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles, Indices
from osteo._placement.landmarks import FINGERS, HAND
from training.placement.extras import Shape, tube
from training.placement.posing import X, Y, Z, turn

_FOREARM, _PALM, _FIRST_FINGER = range(3)  # The parts that the hand's network tells apart.


def _digit(base: Doubles, aim: Doubles, length: float, curl: Doubles) -> Doubles:
    """Returns a finger's three joints and its tip."""
    points = [base]
    for fraction in (0.42, 0.3, 0.28):
        aim = turn(curl) @ unit(aim)
        points.append(points[-1] + aim * length * fraction)
    return np.array(points)


def _skin_of(chain: Doubles, radius: float, flatness: float, rng: Generator) -> Shape:
    back, taper = chain[0] - 0.5 * (chain[1] - chain[0]), rng.uniform(0.45, 1.1)
    path = np.vstack([back, chain[:3], chain[3] + 0.2 * (chain[2] - chain[3]), chain[3]])
    return tube(path, radius * np.r_[np.linspace(1.1, taper, 5), 0.1], flatness, Z)


def made_hand(rng: Generator) -> tuple[Doubles, Indices, Indices, Doubles, int]:
    """Returns a hand's vertices, faces, parts by vertex, landmarks or NaN, and count of fingers.

    The wrist is at the origin, and the hand is about 1 long, along +X with its thumb towards +Z.
    """
    count = int(rng.choice([0, 0, 3, 4, 4, 5, 5]))
    palm, half_width, flatness = rng.uniform([0.42, 0.19, 0.3], [0.6, 0.33, 0.65])
    wrist = half_width * rng.uniform(0.5, 1)
    elbow = -1.5 * unit(X + rng.normal(0, 0.15, 3))
    forearm = np.linspace(elbow, 0.05 * X, 4), wrist * np.linspace(rng.uniform(1, 1.8), 1, 4)
    widths = [0.8 * wrist, 0.9 * half_width, half_width, half_width, 0.3 * half_width]
    shapes = [
        (tube(*forearm, rng.uniform(0.7, 1), Z), _FOREARM),
        (tube(np.outer([0, 0.3, 0.6, 0.97, 1.08], X * palm), widths, flatness, Z), _PALM),
    ]
    points = np.full((len(HAND), 3), np.nan)
    points[:2] = [[0, 0, 0], X]
    curl = abs(rng.normal(0, 0.17)) if rng.random() < 0.85 else rng.uniform(0.3, 0.8)
    radius = half_width / max(count - 1, 3) * rng.uniform(0.65, 1.05)

    chains = []
    if count or rng.random() < 0.7:
        base = np.array([rng.uniform(0.08, 0.2), -0.03, half_width * 0.45])
        aim = rng.uniform([0.4, -0.7, 0.4], [1, 0, 1])
        chains.append(_digit(base, aim, rng.uniform(0.45, 0.65), rng.normal([0, 0.12, 0], 0.1)))
    spread = rng.uniform(0.02, 0.45)
    for place in np.linspace(1, -1, count + count - 1)[1::2] if count else ():
        base = X * palm * (1 - 0.12 * place**2) + Z * half_width * place
        length = (1 - palm) * (1.05 - 0.4 * (place - 0.15) ** 2) * rng.normal(1, 0.06)
        chains.append(_digit(base, X + Z * spread * place, length, -Z * rng.normal(curl, 0.06)))
    for finger, (chain, names) in enumerate(zip(chains, FINGERS.values(), strict=False)):
        skin = _skin_of(chain, radius * (1 if finger else 1.25), rng.uniform(0.85, 1.15), rng)
        shapes.append((skin, _FIRST_FINGER + finger if count else _PALM))
        points[[HAND.index(name) for name in names]] = chain if count else np.nan
    if not count and rng.random() < 0.8:
        mitten = _digit(X * palm, X, 1 - palm, -Z * curl)
        shapes.append((_skin_of(mitten, half_width * 0.92, flatness, rng), _PALM))
    elif not count:
        points[1] = X * palm * 1.1 - Y * 0.01

    starts = np.cumsum([0, *(len(vertices) for (vertices, _), _ in shapes)])
    return (
        np.vstack([vertices for (vertices, _), _ in shapes]),
        np.vstack([f + start for ((_, f), _), start in zip(shapes, starts, strict=False)]),
        np.repeat([part for _, part in shapes], np.diff(starts)).astype(np.int32),
        points,
        count,
    )
