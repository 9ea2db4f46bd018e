"""Tubes and tentacles, weighted by heat diffusion. They teach the network to leave well alone."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

import osteo
from training.accessories import grid_faces
from training.corpus import Character


def plain_shape(name: str, rng: Generator) -> Character:
    bones = int(rng.choice([2, 2, 3, 4, 6, 10]))
    rings, sides = bones * int(rng.choice([1, 2, 4, 6, 10, 20])) + 1, int(rng.integers(5, 33))
    radius = np.exp(rng.uniform(np.log(0.05), np.log(0.6)))
    taper, flat = np.where(rng.random(2) < 0.5, 1, rng.uniform(0.2, 1, 2))
    heights, radii = np.linspace(0, bones, rings), np.linspace(radius, radius * taper, rings)
    if rng.random() < 0.7:  # Rings of no radius close the ends.
        heights, radii = np.r_[-radius / 20, heights, bones + radius / 20], np.r_[0, radii, 0]
    turns = np.arange(sides) * 2 * np.pi / sides
    columns = (
        np.outer(radii, np.cos(turns)),
        heights[:, None],
        flat * np.outer(radii, np.sin(turns)),
    )
    vertices = np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, 3)
    points = np.linspace((0, 0, 0), (0, bones, 0), bones + 1)
    shape = Character(
        name,
        vertices,
        grid_faces(len(heights), sides, around=True),
        np.ones((len(vertices), bones), np.float32),
        points[:-1],
        np.arange(bones, dtype=np.int32) - 1,
        None,
        points[1:],
    )
    weights = osteo.auto_weights(shape.mesh(), shape.skeleton(), refine=False).to_dense()
    return replace(shape, weights=weights, tails=shape.tails if rng.random() < 0.6 else None)
