"""Plain meshes that generated shapes are made of."""

from __future__ import annotations

import numpy as np

from osteo._base.arrays import Doubles, Indices


def grid_faces(rows: int, columns: int, *, around: bool) -> Indices:
    """Returns triangles over vertices laid row by row. With `around`, each row is a loop."""
    here = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    a, b = (here, np.roll(here, -1, axis=1)) if around else (here[:, :-1], here[:, 1:])
    faces: Indices = np.stack([a[:-1], b[:-1], b[1:], a[:-1], b[1:], a[1:]], -1).reshape(-1, 3)
    return faces


def ball(rings: int, sides: int, roundness: float) -> tuple[Doubles, Indices]:
    """Returns a unit sphere with its poles on X, or a cylinder if `roundness` is near 0."""
    tilt, turn = np.meshgrid(
        np.linspace(0, np.pi, rings), np.arange(sides) * 2 * np.pi / sides, indexing="ij"
    )
    bulge = np.abs(np.round(np.sin(tilt), 9)) ** roundness
    points = np.stack([np.cos(tilt), bulge * np.cos(turn), bulge * np.sin(turn)], -1)
    return points.reshape(-1, 3), grid_faces(rings, sides, around=True)
