"""Reads an FBX mesh: its control points, polygons, layers, skin and blend shapes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from osteo import _core
from osteo._base.arrays import Doubles, Indices
from osteo._errors import InputError
from osteo.io._fbx.records import Record
from osteo.io._fbx.scene import Element, Scene

_BY_POINT = ("ByVertice", "ByVertex", "ByControlPoint")


@dataclass(frozen=True)
class Cluster:
    """One joint's part in a skin."""

    element: Element
    joint: Element
    to_joint: Doubles | None  # The matrix from the mesh's model to the joint, when it was bound.
    joint_bind: Doubles | None  # The joint's matrix to the world at that time.


@dataclass(frozen=True)
class Shape:
    """A blend shape, which has its full weight when its channel's `DeformPercent` is `percent`."""

    element: Element
    channel: Element
    percent: float


class Geometry:
    """A mesh, in the file's units. A corner is an index into the list of polygons' vertices."""

    def __init__(self, scene: Scene, element: Element, name: str) -> None:
        self._scene, self.element, self._name = scene, element, name
        self.points: Doubles = element.record.array("Vertices", float, 3)
        stored = element.record.array("PolygonVertexIndex", np.int64)
        # The last corner of a polygon is stored as its complement.
        ends = np.flatnonzero(stored < 0) + 1
        self._sizes = np.diff(ends, prepend=0)
        corners = np.where(stored < 0, ~stored, stored)
        if len(corners) and (last := corners.max()) >= len(self.points):
            raise InputError(f"a polygon of {name!r} has vertex {last}, of {len(self.points)}")
        self.corners: Indices = corners.astype(np.int32)
        if not np.isfinite(self.points).all():
            raise InputError(f"the mesh {name!r} has a vertex that is not finite")

    @cached_property
    def triangles(self) -> tuple[Indices, Indices]:
        """The (triangles, 3) corners, and the polygon of each triangle."""
        is_face = self._sizes >= 3
        sizes = self._sizes[is_face].astype(np.int32)
        corners = np.flatnonzero(np.repeat(is_face, self._sizes)).astype(np.int32)
        triangles = np.empty((len(corners) - 2 * len(sizes), 3), np.int32)
        if len(triangles):
            _core.triangulate(self.points[self.corners], sizes, corners, triangles)
        return triangles, np.repeat(np.flatnonzero(is_face), sizes - 2).astype(np.int32)

    def layer(self, record: Record, name: str, width: int) -> Doubles | None:
        """Returns a layer's (corners, width) values, or None if it has none for some corner."""
        values = record.array(name, float, width).reshape(-1, width)
        rows = self._rows(record)
        if record.value("ReferenceInformationType") != "Direct":
            names = f"{name}Index", f"{name.removesuffix('s')}Index"
            indices = max((record.array(one, np.int64) for one in names), key=len)
            if len(indices):
                if rows.max(initial=0) >= len(indices):
                    return None
                rows = np.maximum(indices[rows], 0)  # An index of -1 means no value.
        return np.nan_to_num(values[rows]) if rows.max(initial=0) < len(values) else None

    def material_slots(self) -> NDArray[Any]:
        """Returns each triangle's index into the materials of the mesh's model."""
        record = self.element.record.child("LayerElementMaterial")
        slots = np.append(record.array("Materials", np.int64), 0)
        rows = self._rows(record)[self.triangles[0][:, 0]]
        return np.asarray(slots[np.minimum(rows, len(slots) - 1)])

    @cached_property
    def skins(self) -> list[Element]:
        """The skins that have clusters, or else the first of the empty ones."""
        skins = list(dict.fromkeys(self._scene.sources(self.element, "Deformer", "Skin")))
        return [s for s in skins if self._scene.sources(s, "Deformer", "Cluster")] or skins[:1]

    @property
    def skin(self) -> Element | None:
        return next(iter(self.skins), None)

    @cached_property
    def clusters(self) -> list[Cluster]:
        """The skin's clusters that have a joint."""
        elements = self._scene.sources(self.skin, "Deformer", "Cluster") if self.skin else []
        return [
            Cluster(
                one,
                joint,
                matrix_in(one.record, "Transform"),
                matrix_in(one.record, "TransformLink"),
            )
            for one in dict.fromkeys(elements)
            for joint in self._scene.sources(one, "Model")[:1]
        ]

    def weights(self, cluster: Cluster) -> tuple[Indices, Doubles]:
        """Returns the control points that have weight in a cluster, and their weights.

        An invalid entry counts as no weight and is not an error, as in glTF.
        """
        record = cluster.element.record
        points, values = record.array("Indexes", np.int64), record.array("Weights", float)
        if len(points) != len(values):
            raise InputError(
                f"the cluster of {cluster.joint.name!r} on {self._name!r} has {len(points)} "
                f"vertices and {len(values)} weights"
            )
        valid = (points >= 0) & (points < len(self.points)) & (values > 0) & (values < 1e30)
        return points[valid].astype(np.int32), values[valid]

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """The blend shapes by name. A channel's in-betweens come before its main shape."""
        shapes: dict[str, Shape] = {}
        for deformer in self._scene.sources(self.element, "Deformer", "BlendShape"):
            for channel in self._scene.sources(deformer, "Deformer", "BlendShapeChannel"):
                elements = self._scene.sources(channel, "Geometry", "Shape")
                percents = channel.record.array("FullWeights", float)
                # Blender stores a weight for each vertex there, so the count must be checked.
                if len(percents) != len(elements) or not (np.diff(percents, prepend=0) > 0).all():
                    percents = np.linspace(0, 100, len(elements) + 1)[1:]
                for element, percent in zip(elements, percents.tolist(), strict=True):
                    name = element.name or channel.name
                    while name in shapes:
                        name += f"_{len(shapes)}"
                    shapes[name] = Shape(element, channel, percent)
        return shapes

    def deltas(self, shape: Shape) -> Doubles:
        record, deltas = shape.element.record, np.zeros(self.points.shape)
        points, offsets = record.array("Indexes", np.int64), record.array("Vertices", float, 3)
        if len(points) != len(offsets) or not np.isfinite(offsets).all():
            raise InputError(f"the shape {shape.element.name!r} lacks an offset for a vertex")
        valid = (points >= 0) & (points < len(deltas))
        deltas[points[valid]] = offsets[valid]
        return deltas

    def _rows(self, layer: Record) -> NDArray[Any]:
        """Returns each corner's row in a layer."""
        mapping, count = layer.value("MappingInformationType"), len(self.corners)
        if mapping == "ByPolygon":
            return np.searchsorted(np.cumsum(self._sizes), np.arange(count), "right")
        if mapping in _BY_POINT:
            return self.corners
        return np.arange(count) if mapping == "ByPolygonVertex" else np.zeros(count, int)


def matrix_in(record: Record, name: str) -> Doubles | None:
    """Returns the matrix in a child record, or None unless it is there and has an inverse."""
    numbers = record.array(name, float)
    if len(numbers) != 16 or not (np.abs(numbers) < 1e20).all():
        return None
    matrix: Doubles = numbers.reshape(4, 4).T.copy()
    matrix[3] = 0, 0, 0, 1
    return matrix if abs(np.linalg.det(matrix)) > 1e-30 else None
