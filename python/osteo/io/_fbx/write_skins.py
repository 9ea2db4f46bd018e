"""Puts weights into the clusters of an FBX skin."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles
from osteo._model.weights import Weights
from osteo.io._fbx.editor import Editor, matrix_record
from osteo.io._fbx.geometry import Geometry
from osteo.io._fbx.records import Record, leaf, leaves


@dataclass(frozen=True)
class Joints:
    """The joints that a table of weights refers to, and how a mesh is bound to them."""

    ids: Sequence[Any]
    names: Sequence[str]
    to_joints: Doubles  # For each joint, the matrix from the mesh's model to the joint.
    to_world: Doubles  # The matrix of the mesh's model in the bind pose.
    # The matrix of the model that holds the skeleton. Blender's importer needs it in each cluster.
    holder: Doubles | None = None

    def bind_matrices(self) -> dict[Any, Doubles]:
        return dict(zip(self.ids, self.to_world @ np.linalg.pinv(self.to_joints), strict=True))


def add_skin(editor: Editor, geometry: Any, joints: Joints, weights: Weights) -> None:
    """Adds a skin to the geometry with that id.

    Every joint gets a cluster, even with no weight, since importers take the bind pose from those.
    """
    header = leaves(Version=101, Link_DeformAcuracy=50.0, SkinningType="Linear")
    skin = editor.add("Deformer", "", "Skin", header)
    editor.connect(skin, geometry)
    columns, bind_matrices = _columns(weights), joints.bind_matrices()
    for joint in range(len(joints.ids)):
        _add_cluster(editor, skin, joints, joint, bind_matrices, columns.get(joint, []))


def replace_weights(
    editor: Editor, geometry: Geometry, joints: Joints, weights: Weights
) -> dict[Any, Doubles]:
    """Changes the weights of a skin's clusters, and adds a cluster for a joint that needs one.

    Returns the bind matrix of each such joint, by its id.
    """
    assert geometry.skin
    columns, index_of = _columns(weights), {id_: index for index, id_ in enumerate(joints.ids)}
    joint_of = {cluster.element: index_of[cluster.joint.id] for cluster in geometry.clusters}
    for cluster in dict.fromkeys(editor.scene.sources(geometry.skin, "Deformer", "Cluster")):
        others = [r for r in cluster.record.children if r.name not in ("Indexes", "Weights")]
        at = next((i for i, r in enumerate(others) if r.name == "Transform"), len(others))
        column = columns.pop(joint_of.get(cluster, -1), [])
        editor.replace(cluster, [*others[:at], *column, *others[at:]])
    bind_matrices = joints.bind_matrices()
    for joint, column in columns.items():
        _add_cluster(editor, geometry.skin.id, joints, joint, bind_matrices, column)
    return {joints.ids[joint]: bind_matrices[joints.ids[joint]] for joint in columns}


def _columns(weights: Weights) -> dict[int, list[Record]]:
    """Returns the `Indexes` and `Weights` records of each joint that has weight."""
    points, slots = np.nonzero(weights.values)
    order = np.argsort(weights.joints[points, slots], kind="stable")
    points, slots = points[order], slots[order]
    values = weights.values[points, slots] / weights.values.sum(axis=1, dtype=float)[points]
    joints, starts = np.unique(weights.joints[points, slots], return_index=True)
    runs = (np.split(array, starts)[1:] for array in (points.astype(np.int32), values))
    return {
        joint: leaves(Indexes=own_points, Weights=own_values)
        for joint, own_points, own_values in zip(joints.tolist(), *runs, strict=True)
    }


def _add_cluster(
    editor: Editor,
    skin: Any,
    joints: Joints,
    joint: int,
    bind_matrices: dict[Any, Doubles],
    column: list[Record],
) -> None:
    children = [
        leaf("Version", 100),
        leaf("UserData", "", ""),
        *column,
        matrix_record("Transform", joints.to_joints[joint]),
        matrix_record("TransformLink", bind_matrices[joints.ids[joint]]),
    ]
    if joints.holder is not None:
        children.append(matrix_record("TransformAssociateModel", joints.holder))
    cluster = editor.add("Deformer", joints.names[joint], "Cluster", children, "SubDeformer")
    editor.connect(cluster, skin)
    editor.connect(joints.ids[joint], cluster)
