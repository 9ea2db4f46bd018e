"""Packs a mesh and its poses into the arrays that deform.wgsl reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from osteo import rotations
from osteo._base.arrays import Bools, Doubles, Floats
from osteo._errors import InputError
from osteo._model.weights import Weights
from osteo._shapes.blend_shapes import BlendShapes

VERTEX = np.dtype(
    [
        ("position", "f4", 3),
        ("normal", "f4", 3),
        ("first_influence", "u4"),
        ("first_position_delta", "u4"),
        ("first_normal_delta", "u4"),
    ]
)
INFLUENCE = np.dtype([("joint", "u4"), ("weight", "f4")])
DELTA = np.dtype([("offset", "f4", 3), ("shape", "u4")])


class Tables(NamedTuple):
    """The shader's tables for consecutive vertices. `vertices` has a last row to mark the ends."""

    vertices: NDArray[Any]
    influences: NDArray[Any]
    deltas: NDArray[Any]


class Binding:
    """Which joints move a mesh, and the origin that its float32 positions are relative to.

    The palette has the joints that have some weight, and then the identity for vertices that have
    none. The origin is a vertex near the median, so that it is never a stray one far from the mesh.
    """

    def __init__(self, shapes: BlendShapes, weights: Weights | None) -> None:
        count = len(shapes.vertices)
        joints = np.zeros((count, 1), np.int32) if weights is None else weights.joints
        values = np.zeros((count, 1), np.float32) if weights is None else weights.values
        self.unweighted: Bools = values[:, 0] == 0
        self.joints = np.unique(joints[values > 0])
        self.origin: Doubles = np.zeros(3)
        self._anchor_joint = 0
        if count:
            candidates = np.flatnonzero(~self.unweighted) if len(self.joints) else np.arange(count)
            points = shapes.vertices[candidates].astype(float)
            anchor = candidates[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]
            self.origin = shapes.vertices[anchor].astype(float)
            self._anchor_joint = joints[anchor, 0]
        self._table = joints, values

    def influences(self) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """Returns where each vertex's influences start, with the end last, and the influences."""
        joints, values = self._table
        kept = values > 0
        kept[:, 0] = True
        rows = np.empty(np.count_nonzero(kept), INFLUENCE)
        rows["joint"], rows["weight"] = np.searchsorted(self.joints, joints[kept]), values[kept]
        starts = _starts(kept.sum(axis=1))
        rows[starts[:-1][self.unweighted]] = len(self.joints), 1
        return starts, rows

    def nearby_origins(self, matrices: Doubles) -> Doubles:
        """Returns (poses, 2, 3) points: near the skinned vertices, and near the unweighted ones."""
        origins = np.tile(self.origin, (len(matrices), 2, 1))
        if len(self.joints):
            anchor = matrices[:, self._anchor_joint, :3]
            origins[:, 0] = anchor[..., :3] @ self.origin + anchor[..., 3]
        return origins

    def palette(self, matrices: Doubles, origins: Doubles, dual: bool) -> Floats:
        """Returns (poses, joints, 4, 4): the shader's `Joint` for each pose and joint.

        `origins` broadcasts to (poses, 2, 3). The shader's positions will be relative to them:
        those of skinned vertices to the first, and those of unweighted vertices to the second.
        """
        entries = np.empty((len(matrices), len(self.joints) + 1, 4, 4))
        entries[:, :-1], entries[:, -1] = matrices[:, self.joints], np.eye(4)
        linear, translations = entries[..., :3, :3], entries[..., :3, 3]
        translations += linear @ self.origin
        translations[:, :-1] -= origins[:, :1]
        translations[:, -1] -= origins[:, -1]
        if dual:
            entries[..., 3, :] = np.roll(rotations.from_matrix(linear), -1, axis=-1)
        with np.errstate(over="ignore"):
            return entries.astype(np.float32)


def split_tables(
    shapes: BlendShapes, binding: Binding, most_bytes: int, most_vertices: int
) -> Iterator[Tables]:
    """Yields the mesh's tables in parts, of which no table is larger than `most_bytes`."""
    count = len(shapes.vertices)
    influence_starts, influences = binding.influences()
    starts_by_kind, deltas = _deltas_by_vertex(shapes)
    delta_starts = starts_by_kind[::2]
    most_vertices = min(most_vertices, most_bytes // VERTEX.itemsize - 1)
    first = 0
    while first < count:
        end = min(count, first + most_vertices)
        for starts, rows in ((influence_starts, influences), (delta_starts, deltas)):
            last_row = starts[first] + most_bytes // rows.itemsize
            end = min(end, int(np.searchsorted(starts, last_row, side="right")) - 1)
        if end <= first:
            raise InputError(
                f"vertex {first} has more shapes or joints than fit in the {most_bytes:,} bytes "
                "that this device can bind"
            )
        vertices = np.zeros(end - first + 1, VERTEX)
        vertices["position"][:-1] = shapes.vertices[first:end].astype(float) - binding.origin
        if shapes._normals is not None:
            vertices["normal"][:-1] = shapes._normals[first:end]
        vertices["first_influence"] = influence_starts[first : end + 1] - influence_starts[first]
        own_starts = starts_by_kind[2 * first : 2 * end + 1] - delta_starts[first]
        vertices["first_position_delta"] = own_starts[::2]
        vertices["first_normal_delta"][:-1] = own_starts[1::2]
        yield Tables(
            vertices,
            influences[influence_starts[first] : influence_starts[end]],
            deltas[delta_starts[first] : delta_starts[end]],
        )
        first = end


def _deltas_by_vertex(shapes: BlendShapes) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Sorts the deltas by vertex, then positions before normals, then by shape.

    Returns:
        Where each vertex's two runs start, with the end last; and the deltas.
    """
    tables = shapes._shapes, shapes._normal_deltas
    counts = np.zeros((len(shapes.vertices), 2), np.int64)
    for kind, table in enumerate(tables):
        for vertices, _ in table.values():
            counts[vertices, kind] += 1
    starts = _starts(counts.ravel())
    rows, free = np.empty(starts[-1], DELTA), starts[:-1].reshape(-1, 2).copy()
    for kind, table in enumerate(tables):
        for name, (vertices, offsets) in table.items():
            places = free[vertices, kind]
            rows["offset"][places], rows["shape"][places] = offsets, shapes.index(name)
            free[vertices, kind] += 1
    return starts, rows


def _starts(counts: NDArray[Any]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)
