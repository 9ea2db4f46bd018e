"""Joins the primitives of a glTF mesh into one polygon mesh, as FBX holds it.

glTF splits a vertex wherever its normal or texture coordinates differ. Here such vertices are one
control point again, unless their weights or blend shapes differ too.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Doubles, Indices
from osteo._errors import InputError
from osteo._model.mesh import Mesh, vertex_normals
from osteo._model.weights import Weights
from osteo.io._fbx.expand import distinct_rows
from osteo.io._gltf import accessors, morphs, read_skins
from osteo.io._gltf.document import Document, Json


class Surface:
    """A mesh's faces, after the (4, 4) `matrix`. `weights` has a skin's table by primitive.

    Attributes:
        points: The (points, 3) control points.
        vertices: For each corner, its row among the primitives' vertices.
        corners: For each corner, its control point.
        sizes: Each polygon's number of corners.
        owners: Each polygon's index into `primitives`.
    """

    def __init__(
        self, document: Document, mesh: int, matrix: Doubles, weights: Mapping[int, Weights]
    ) -> None:
        self._document, self._mesh, self._linear = (
            document,
            document.item("meshes", mesh),
            matrix[:3, :3],
        )
        self.primitives, faces, tables = list[Json](), list[Indices](), list[Weights]()
        self._counts: list[int] = []
        polygons = []
        for index, primitive in enumerate(self._mesh["primitives"]):
            position = primitive["attributes"].get("POSITION")
            count = 0 if position is None else len(accessors.stored(document, position))
            if count and len(own := read_skins.triangles(document, primitive, count)):
                if not 0 <= own.min() <= own.max() < count:
                    raise InputError(f"a face has vertex {own.max()}, of {count}")
                faces.append(own + sum(self._counts))
                self.primitives.append(primitive)
                self._counts.append(count)
                tables += [weights[index]] if weights else []
                known = document.polygons.get((mesh, index), ())
                polygons.append(known if len(known) == len(own) else np.arange(len(own)))
        if not faces:
            return
        triangles = np.concatenate(faces)[:, :: -1 if np.linalg.det(self._linear) < 0 else 1]
        self._places = self.attribute("POSITION", 3, 0) @ self._linear.T + matrix[:3, 3]
        self._whole, self._table = Mesh(self._places, triangles), _joined(tables)
        self._firsts, point_of = self._weld(triangles)
        self.points: Doubles = self._places[self._firsts]
        owners = np.repeat(np.arange(len(faces)), list(map(len, faces)))
        is_whole = (point_of[triangles] != point_of[np.roll(triangles, 1, axis=1)]).all(axis=1)
        triangles, owners = triangles[is_whole], owners[is_whole]
        face_ids = np.concatenate(polygons)[is_whole] * len(faces) + owners
        self.vertices, self.sizes, starts = _polygons(triangles, point_of, face_ids)
        self.corners, self.owners = point_of[self.vertices], owners[starts]

    def has(self, name: str) -> bool:
        return any(name in primitive["attributes"] for primitive in self.primitives)

    def attribute(self, name: str, width: int, default: float) -> Doubles:
        """Returns an attribute of all the vertices. What a primitive lacks is `default`."""
        return self._gathered([p["attributes"].get(name) for p in self.primitives], width, default)

    def per_primitive(self, values: Sequence[Any]) -> NDArray[Any]:
        """Returns each primitive's value once for each of its vertices."""
        return np.repeat(values, self._counts, axis=0)

    def normals(self) -> Doubles:
        """Returns each vertex's unit normal, which is a smooth one where the mesh has none."""
        normals = np.nan_to_num(self.attribute("NORMAL", 3, 0)) @ np.linalg.pinv(self._linear)
        if (lacking := ~normals.any(axis=1)).any():
            normals[lacking] = vertex_normals(self._whole, self._whole.vertices)[lacking]
        normals[~normals.any(axis=1)] = 0, 1, 0
        unit: Doubles = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        return unit

    def weights(self) -> Weights:
        joints, values = self._table
        return Weights(joints[self._firsts], values[self._firsts])

    def shapes(self) -> Iterator[tuple[str, Doubles]]:
        """Yields each blend shape's name and its offsets of the control points."""
        for index, name in enumerate(morphs.names_of(self._mesh)):
            yield name, self._deltas(index)[self._firsts] @ self._linear.T

    def _deltas(self, index: int) -> Doubles:
        lists = (primitive.get("targets", []) for primitive in self.primitives)
        indices = [own[index].get("POSITION") if index < len(own) else None for own in lists]
        return np.nan_to_num(self._gathered(indices, 3, 0))

    def _gathered(self, indices: Sequence[int | None], width: int, default: float) -> Doubles:
        parts = [np.full((count, width), default, float) for count in self._counts]
        for index, part in zip(indices, parts, strict=True):
            if index is not None:
                values = accessors.read(self._document, index)[:, :width]
                part[:, : values.shape[1]] = values
        return np.concatenate(parts)

    def _weld(self, triangles: Indices) -> tuple[Indices, Indices]:
        """Returns a vertex for each control point, and the control point of each used vertex."""
        used = np.unique(triangles)
        # A random sum of the shapes is a hash of each vertex's offsets, which must agree too.
        mix, chance = np.zeros(self._places.shape), np.random.default_rng(0)
        for index in range(len(morphs.names_of(self._mesh))):
            mix += chance.uniform(1, 2) * self._deltas(index)
        columns = [self._places, mix, *self._table] if len(self._table[0]) else [self._places, mix]
        point_of = np.zeros(len(self._places), np.int32)
        firsts, point_of[used] = distinct_rows([column[used] for column in columns])
        # The back of a two-sided card must keep its own points, or importers drop it as a copy.
        originals, _ = distinct_rows([np.sort(point_of[triangles], axis=1)])
        if len(originals) < len(triangles):
            is_back = np.zeros((len(self._places), 1), np.int32)
            is_back[np.delete(triangles, originals, axis=0)] = 1
            firsts, point_of[used] = distinct_rows([point_of[used, None], is_back[used]])
        return used[firsts], point_of


def _joined(tables: Sequence[Weights]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns the joints and the values of several tables as those of one."""
    width = max((table.joints.shape[1] for table in tables), default=0)

    def stacked(arrays: Iterator[NDArray[Any]]) -> NDArray[Any]:
        padded = [np.pad(array, ((0, 0), (0, width - array.shape[1]))) for array in arrays]
        return np.concatenate(padded) if padded else np.empty((0, 0))

    return stacked(t.joints * (t.values > 0) for t in tables), stacked(t.values for t in tables)


def _polygons(
    triangles: Indices, point_of: Indices, face_ids: NDArray[Any]
) -> tuple[Indices, Indices, Indices]:
    """Returns the polygons' vertices, their sizes, and each one's first triangle.

    Two triangles in a row with one face id and a common edge become a quad.
    """
    points = point_of[triangles]
    first, second = points[:-1], points[1:]
    is_shared = (first[:, :, None] == second[:, None]).any(axis=2)
    pairs = (face_ids[:-1] == face_ids[1:]) & (is_shared.sum(axis=1) == 2)
    # In a run of such pairs, every other one is taken.
    index = np.arange(len(pairs))
    pairs &= (index - np.maximum.accumulate(np.where(pairs, -1, index))) % 2 == 1
    heads = np.flatnonzero(pairs)
    table = np.column_stack([triangles, np.full(len(triangles), -1)])
    apex = is_shared[heads].argmin(axis=1)
    far = (second[heads][:, :, None] == first[heads][:, None]).any(axis=2).argmin(axis=1)
    table[heads] = np.column_stack(
        [
            triangles[heads, (apex + 2) % 3],
            triangles[heads, apex],
            triangles[heads, (apex + 1) % 3],
            triangles[heads + 1, far],
        ]
    )
    starts = np.delete(np.arange(len(triangles), dtype=np.int32), heads + 1)
    table = table[starts]
    return table[table >= 0], (table >= 0).sum(axis=1), starts
