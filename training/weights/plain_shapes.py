"""Plain shapes weighted by heat diffusion, which teach the network to keep a sound proposal."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

import osteo
from osteo._base.arrays import Doubles, Indices
from training.corpus import Character
from training.primitives import grid_faces

_MAX_VERTICES = 30_000


def _tube(length: int, rng: Generator) -> tuple[Doubles, Indices]:
    """Returns a tube around the Y axis. One in four is made of slivers, as CAD models are."""
    rings, sides = length * int(rng.choice([1, 2, 4, 6, 10, 20])) + 1, int(rng.integers(5, 33))
    if rng.random() < 0.25:
        rings = length * int(rng.integers(1, 3)) + 1
        sides = int(np.exp(rng.uniform(np.log(33), np.log(_MAX_VERTICES / rings))))
    radius = np.exp(rng.uniform(np.log(0.05), np.log(0.6)))
    taper, flat = np.where(rng.random(2) < 0.5, 1, rng.uniform(0.2, 1, 2))
    heights, radii = np.linspace(0, length, rings), np.linspace(radius, radius * taper, rings)
    if rng.random() < 0.7:  # Rings of no radius close the ends.
        heights, radii = np.r_[-radius / 20, heights, length + radius / 20], np.r_[0, radii, 0]
    angles = np.arange(sides) * 2 * np.pi / sides
    columns = (
        np.outer(radii, np.cos(angles)),
        heights[:, None],
        flat * np.outer(radii, np.sin(angles)),
    )
    vertices = np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, 3)
    return vertices, grid_faces(len(heights), sides, around=True)


def _hoop(length: int, rng: Generator) -> tuple[Doubles, Indices]:
    """Returns an open band that circles the bones from end to end, and so does not enclose them."""
    rows, sides = int(rng.integers(2, 6)), int(rng.integers(12, 80))
    across = np.linspace(-1, 1, rows)[:, None] * rng.uniform(0.03, 0.2)
    angles, tilt = np.arange(sides) * 2 * np.pi / sides, rng.uniform(0, np.pi)
    radii = rng.uniform(0.7, 1.1) + across * np.cos(tilt)
    columns = (
        radii * np.cos(angles) * rng.uniform(0.3, 1),
        (1 + radii * np.sin(angles)) * length / 2,
        across * np.sin(tilt),
    )
    vertices = np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, 3)
    return vertices, grid_faces(rows, sides, around=True)


def plain_shape(name: str, rng: Generator) -> Character:
    """Returns a tube or a hoop on a straight chain of bones of length 1."""
    bones = int(rng.choice([2, 2, 3, 4, 6, 10]))
    vertices, faces = (_hoop if rng.random() < 0.2 else _tube)(bones, rng)
    points = np.linspace((0, 0, 0), (0, bones, 0), bones + 1)
    shape = Character(
        name,
        vertices,
        faces,
        np.ones((len(vertices), bones), np.float32),
        points[:-1],
        np.arange(bones, dtype=np.int32) - 1,
        None,
        points[1:],
    )
    weights = osteo.auto_weights(shape.mesh(), shape.skeleton(), refine=False).to_dense()
    return replace(shape, weights=weights, tails=shape.tails if rng.random() < 0.6 else None)
