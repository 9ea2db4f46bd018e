"""Skins the source's meshes to the kept joints, with their vertices in model space."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from osteo._anatomy.build import unit
from osteo._base.arrays import Doubles, Indices
from osteo._base.progress import Progress
from osteo._base.report import Finding, merged
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton
from osteo._model.weights import Weights
from osteo._weights.edit import limit_weights
from osteo.io._engine.source import Source
from osteo.io._gltf import accessors, read_skins, write_skins
from osteo.io._gltf.document import Document, Json


def limited(
    source: Source, weights: Sequence[Weights], skeleton: Skeleton, most: int | None, span: Progress
) -> tuple[Sequence[Weights], list[Finding]]:
    """Returns the weights with at most `most` joints on a vertex, and what that changes."""
    if most is None or not any(table.values[:, most:].any() for table in weights):
        return weights, []
    weights = limit_weights(source.meshes, weights, skeleton, max_influences=most, progress=span)
    return weights, merged([table.report for table in weights], list(map(len, weights)))


def renumbered(source: Source, new_joints: Indices, count: int) -> list[Weights]:
    """Returns the source's weights, with each joint replaced by its entry in `new_joints`."""
    return [Weights(new_joints[w.joints], w.values, joint_count=count) for w in source.weights]


def write(source: Source, weights: Sequence[Weights]) -> None:
    """Puts the weights into the source's document, and moves the vertices to model space."""
    document = source.document
    for part, table in zip(source.parts, weights, strict=True):
        if table.joint_count > 2**16:
            raise InputError("it has more joints than glTF can index")
        slot_type = np.dtype("<u2" if table.joint_count > 256 else "u1")
        attributes = {
            name: accessors.add(document, values, target=accessors.VERTEX_DATA)
            for name, values in write_skins.encode(table, slot_type, 32).items()
        }
        mover = _Mover(document, part.matrix)
        for primitive in part.primitives(document):
            for name in read_skins.weight_attributes(primitive):
                del primitive["attributes"][name]
            primitive["attributes"].update(attributes)
            if not np.allclose(part.matrix, np.eye(4), rtol=0, atol=1e-6):
                mover.move(primitive)


class _Mover:
    """Applies one matrix to primitives. Those that shared an accessor still do."""

    def __init__(self, document: Document, matrix: Doubles) -> None:
        self._document, self._linear, self._shift = document, matrix[:3, :3], matrix[:3, 3]
        self._mirrors = np.linalg.det(self._linear) < 0
        self._moved: dict[tuple[int, int, bool], int] = {}

    def move(self, primitive: Json) -> None:
        document, attributes = self._document, primitive["attributes"]
        for name in sorted(attributes.keys() & {"POSITION", "NORMAL", "TANGENT"}):
            base = attributes[name]
            for table in (attributes, *primitive.get("targets", [])):
                if name in table:
                    key = base, table[name], table is not attributes
                    if key not in self._moved:
                        self._moved[key] = self._add(name, *key)
                    table[name] = self._moved[key]
        count = len(accessors.stored(document, attributes["POSITION"]))
        if self._mirrors and len(faces := read_skins.triangles(document, primitive, count)):
            corners = faces[:, ::-1].reshape(-1, 1).astype("<u4")
            primitive["indices"] = accessors.add(document, corners, target=accessors.INDEX_DATA)
            primitive.pop("mode", None)

    def _add(self, name: str, base: int, accessor: int, is_delta: bool) -> int:
        linear = np.linalg.pinv(self._linear).T if name == "NORMAL" else self._linear
        values = np.nan_to_num(accessors.read(self._document, accessor).astype(float))
        values[:, :3] = values[:, :3] @ linear.T
        if name == "POSITION":
            values += 0 if is_delta else self._shift
        elif is_delta:
            directions = np.nan_to_num(accessors.read(self._document, base)[:, :3]) @ linear.T
            lengths = np.linalg.norm(directions, axis=1, keepdims=True)
            values /= np.where(lengths > 0, lengths, 1)
        else:
            values[:, :3] = unit(values[:, :3])
            values[:, 3:] *= -1 if self._mirrors else 1  # This is a tangent's handedness.
        return accessors.add(
            self._document,
            values.astype("<f4"),
            target=accessors.VERTEX_DATA,
            bounds=name == "POSITION",
            sparse=is_delta,
        )
