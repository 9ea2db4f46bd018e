"""Implicit modelling for the demo: blended capsules, meshed with triangles."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo._base.arrays import Doubles


@dataclass(frozen=True)
class Blob:
    """A tapered capsule, scaled by `squash`, that merges with others over the distance `blend`."""

    start: ArrayLike
    end: ArrayLike
    radii: tuple[float, float]
    squash: tuple[float, float, float] = (1, 1, 1)
    blend: float = 0.02

    def distance(self, points: Doubles) -> Doubles:
        offsets = (points - np.asarray(self.start, float)) / self.squash
        along = np.subtract(self.end, self.start) / self.squash
        t = np.clip(offsets @ along / max(along @ along, 1e-12), 0, 1)
        gaps = np.linalg.norm(offsets - t[..., None] * along, axis=-1)
        distances: Doubles = (gaps - self.radii[0] * (1 - t) - self.radii[1] * t) * min(self.squash)
        return distances

    def box(self, margin: float) -> Doubles:
        reach = (max(self.radii) + (self.blend + margin) / min(self.squash)) * np.array(self.squash)
        ends = np.array([self.start, self.end])
        return np.array([ends.min(axis=0) - reach, ends.max(axis=0) + reach])


@dataclass(frozen=True)
class Surface:
    """Triangles, and the attributes of their vertices. Colours are sRGB."""

    points: Doubles
    normals: Doubles
    colours: Doubles
    uvs: Doubles
    triangles: NDArray[Any]

    def reindexed(self, vertices: NDArray[Any], triangles: NDArray[Any]) -> Surface:
        arrays = self.points, self.normals, self.colours, self.uvs
        points, normals, colours, uvs = (array[vertices] for array in arrays)
        return Surface(points, normals, colours, uvs, triangles.reshape(-1, 3))


def wrap(blobs: Sequence[Blob], colour: ArrayLike, cell: float, gap: float = 0) -> Surface:
    """Returns the closed surface at `gap` from the blobs, by surface nets (Gibson 1998)."""
    field, origin = _sample_field(blobs, cell, gap)
    cells, crossings = [], []
    for axis, (u, v) in enumerate([(1, 2), (2, 0), (0, 1)]):
        step = np.eye(3, dtype=int)
        edges = np.argwhere(np.diff(field < 0, axis=axis))
        here, there = field[tuple(edges.T)], field[tuple((edges + step[axis]).T)]
        crossing = edges + np.outer(here / (here - there), step[axis])
        around = np.stack([edges - step[u] - step[v], edges - step[v], edges, edges - step[u]], 1)
        around[here >= 0] = around[here >= 0, ::-1]
        cells.append(np.ravel_multi_index(tuple(around.reshape(-1, 3).T), field.shape))
        crossings.append(np.repeat(crossing, 4, axis=0))
    corners = np.unique(np.concatenate(cells), return_inverse=True)[1]
    points = (
        _group_sums(corners, np.vstack(crossings)) / np.bincount(corners)[:, None] * cell + origin
    )
    quads = corners.reshape(-1, 4)

    facing = np.cross(
        points[quads[:, 2]] - points[quads[:, 0]], points[quads[:, 3]] - points[quads[:, 1]]
    )
    normals = _group_sums(corners, np.repeat(facing, 4, axis=0))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    triangles = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return Surface(points, normals, np.tile(colour, (len(points), 1)), points[:, :2], triangles)


def trim(surface: Surface, signed_distance: Callable[[Doubles], Doubles]) -> Surface:
    """Cuts the surface away where `signed_distance` is positive, and leaves a smooth boundary."""
    distances = signed_distance(surface.points)
    kept = surface.triangles[distances[surface.triangles].min(axis=1) < 0]
    part = surface.reindexed(*np.unique(kept.ravel(), return_inverse=True))
    distances = signed_distance(part.points)
    slopes = (
        np.stack([signed_distance(part.points + 1e-5 * e) - distances for e in np.eye(3)], axis=1)
        / 1e-5
    )
    steps = np.maximum(distances, 0) / np.maximum((slopes**2).sum(axis=1), 0.1)
    return replace(part, points=part.points - steps[:, None] * slopes)


def unwrap(surface: Surface) -> Surface:
    """Gives the front and the back a UV chart each, which splits the vertices between them."""
    back = surface.normals[surface.triangles, 2].sum(axis=1, keepdims=True) < 0
    keys, corners = np.unique((2 * surface.triangles + back).ravel(), return_inverse=True)
    part = surface.reindexed(keys // 2, corners)
    uvs = (part.points[:, :2] - part.points[:, :2].min(axis=0)) / np.ptp(part.points[:, :2], axis=0)
    return replace(part, uvs=np.column_stack([(uvs[:, 0] + keys % 2) / 2, 1 - uvs[:, 1]]))


def merge(surfaces: Sequence[Surface]) -> Surface:
    starts = np.cumsum([0] + [len(surface.points) for surface in surfaces[:-1]])
    return Surface(
        np.vstack([surface.points for surface in surfaces]),
        np.vstack([surface.normals for surface in surfaces]),
        np.vstack([surface.colours for surface in surfaces]),
        np.vstack([surface.uvs for surface in surfaces]),
        np.vstack([s.triangles + start for s, start in zip(surfaces, starts, strict=True)]),
    )


def _sample_field(blobs: Sequence[Blob], cell: float, gap: float) -> tuple[Doubles, Doubles]:
    """Returns a signed distance grid and its origin. Each blob is evaluated only near itself."""
    boxes = np.array([blob.box(gap + 3 * cell) for blob in blobs]) / cell
    boxes = np.stack([np.floor(boxes[:, 0]), np.ceil(boxes[:, 1]) + 1], axis=1).astype(int)
    corner = boxes[:, 0].min(axis=0)
    field = np.ones(boxes[:, 1].max(axis=0) - corner)
    for blob, (low, high) in zip(blobs, boxes, strict=True):
        window = tuple(map(slice, low - corner, high - corner))
        distance = blob.distance((np.moveaxis(np.indices(high - low), 0, -1) + low) * cell)
        overlap = np.maximum(blob.blend - np.abs(field[window] - distance), 0)
        field[window] = np.minimum(field[window], distance) - overlap**2 / (4 * blob.blend)
    return field - gap, corner * cell


def _group_sums(groups: NDArray[Any], values: Doubles) -> Doubles:
    return np.column_stack([np.bincount(groups, column) for column in values.T])
