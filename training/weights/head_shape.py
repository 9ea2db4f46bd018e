"""Generated heads, with a mouth that opens and sockets for the eyes.

X is across, Y up and Z forward. The unit is half the width of the skull, and the origin its centre.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from osteo._base.arrays import Doubles, Indices

NECK_BASE = -2.3

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Proportions:
    eye: Doubles  # The centre of the left eye.
    eye_radius: float
    mouth: Doubles  # Where the lips meet, in the middle.
    mouth_width: float  # The distance from `mouth` to a corner of the lips.
    mouth_height: float  # The distance from `mouth` up to the palate.
    hinge: Doubles  # The point about which the jaw turns.
    chin: Doubles
    neck_radius: float

    @staticmethod
    def random(rng: Generator) -> Proportions:
        def near(*values: float, by: float) -> Doubles:
            point: Doubles = rng.normal(values, (by * (values[0] != 0), by, by))
            return point

        mouth = near(0, -0.95, 1.2, by=0.06)
        return Proportions(
            eye=near(0.42, -0.08, 0.93, by=0.02),
            eye_radius=rng.uniform(0.14, 0.22),
            mouth=mouth,
            mouth_width=rng.uniform(0.27, 0.42),
            mouth_height=rng.uniform(0.18, 0.38),
            hinge=near(0, -0.65, 0.1, by=0.14),
            chin=mouth + near(0, -0.5, -0.15, by=0.04),
            neck_radius=rng.uniform(0.55, 0.75),
        )


def _ellipsoid(points: Doubles, centre: Doubles | Triple, radii: Triple) -> Doubles:
    """Returns an approximate signed distance from each point to an axis-aligned ellipsoid."""
    lengths = np.linalg.norm((points - centre) / radii, axis=-1)
    distances: Doubles = (lengths - 1) * np.min(radii)
    return distances


def _smooth_union(first: Doubles, second: Doubles, softness: float) -> Doubles:
    """Returns the union of two signed distance fields, filleted by a log-sum-exp smooth minimum."""
    union: Doubles = -softness * np.logaddexp(-first / softness, -second / softness)
    return union


def _signed_distance(points: Doubles, shape: Proportions) -> Doubles:
    """Returns an approximate signed distance from each point to the head, negative inside."""
    points = np.stack([np.abs(points[..., 0]), points[..., 1], points[..., 2]], axis=-1)
    mouth, width, radius = shape.mouth, shape.mouth_width, shape.eye_radius
    lid = radius + 0.05
    solid = _ellipsoid(points, (0, 0.1, -0.05), (1, 1.1, 1.2))
    for centre, radii, softness in (
        (mouth - (0, -0.15, 0.8), (0.75, 0.7, 0.7), 0.08),
        (shape.chin - (0, -0.15, 0.3), (0.35, 0.22, 0.35), 0.06),
        ((0, -1.8, -0.3), (shape.neck_radius, 1.6, shape.neck_radius), 0.05),
        (mouth - (0, 0, 0.15), (width + 0.05, 0.17, 0.19), 0.02),
        ((0, -0.45, 1.15), (0.15, 0.25, 0.25), 0.03),
        ((1, -0.25, -0.1), (0.14, 0.35, 0.2), 0.02),
    ):
        solid = _smooth_union(solid, _ellipsoid(points, centre, radii), softness)
    solid = -_smooth_union(
        -solid, _ellipsoid(points, shape.eye + (0, 0, 0.3), (0.33, 0.22, 0.25)), 0.03
    )
    solid = _smooth_union(solid, _ellipsoid(points, shape.eye, (lid, lid, lid)), 0.02)
    for centre, radii in (
        (shape.eye, (radius, radius, radius)),
        (shape.eye + (0, 0, radius), (0.95 * radius, 0.35 * radius, radius)),
        (mouth - (0, 0, 0.55), (width + 0.1, shape.mouth_height, 0.42)),
        (mouth, (width, 0.025, 0.5)),
    ):
        solid = np.maximum(solid, -_ellipsoid(points, centre, radii))
    return solid


def _grid_coordinates(
    low: float, high: float, step: float, fine: list[tuple[float, float]]
) -> Doubles:
    """Returns grid coordinates along one axis, closer together in each (centre, radius) of `fine`.

    One coordinate is exactly at the first centre.
    """
    places = np.linspace(low, high, 400)
    density = 1 + 2.2 * np.max([np.exp(-(((places - at) / reach) ** 4)) for at, reach in fine], 0)
    counts = np.cumsum(density) * (places[1] - places[0]) / step
    counts -= np.interp(fine[0][0], places, counts) % 1
    return np.interp(np.arange(1, counts[-1]), counts, places)


def surface_net(shape: Proportions, step: float) -> tuple[Doubles, Indices]:
    """Returns the head's mesh, as a surface net (Gibson 1998) that is open at the neck."""
    ticks = (
        _grid_coordinates(-1.6, 1.6, step, [(0, 0.65)]),
        _grid_coordinates(
            NECK_BASE - step, 1.7, step, [(shape.mouth[1], 0.2), (shape.eye[1], 0.3)]
        ),
        _grid_coordinates(-1.7, 1.9, step, [(1.1, 0.35)]),
    )
    grid = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1)
    field = _signed_distance(grid, shape)
    cells, crossings = [], []
    for axis in range(3):
        along, right, up = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        starts = np.argwhere(np.diff(field < 0, axis=axis))
        starts = starts[(starts > 0).all(axis=1) & (starts + 1 < field.shape).all(axis=1)]
        here, there = tuple(starts.T), tuple((starts + along).T)
        fraction = (field[here] / (field[here] - field[there]))[:, None]
        crossings.append(grid[here] + fraction * (grid[there] - grid[here]))
        around = starts[:, None] - np.array([0 * up, right, right + up, up])
        quads = np.ravel_multi_index(tuple(np.moveaxis(around, 2, 0)), field.shape)
        cells.append(np.where(field[here][:, None] < 0, quads, quads[:, ::-1]))
    used, corners = np.unique(np.concatenate(cells).ravel(), return_inverse=True)
    vertices = np.zeros((len(used), 3))
    np.add.at(vertices, corners, np.repeat(np.concatenate(crossings), 4, axis=0))
    faces = corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int32)
    return vertices / np.bincount(corners)[:, None], faces
