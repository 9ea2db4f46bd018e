"""Adds models to an FBX file, and the bind pose of a skin."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import starmap
from typing import Any

import numpy as np

from osteo import rotations
from osteo._base.arrays import Doubles
from osteo.io._fbx.editor import Editor, animatable, matrix_record, properties
from osteo.io._fbx.nodes import PROPERTIES, decompose
from osteo.io._fbx.records import Record, leaf, leaves
from osteo.io._fbx.scene import Element

JOINT, EMPTY, MESH = "LimbNode", "Null", "Mesh"


def add_model(editor: Editor, name: str, subtype: str, parent: Any, local: Doubles) -> np.int64:
    """Adds a model, and returns its id.

    A joint's rotation is its pre-rotation, which is Maya's joint orient. Its own angles are then
    zero at rest, as animators expect, and its takes keep away from gimbal lock.
    """
    turn, scale = decompose(local[:3, :3])
    angles = np.degrees(rotations.to_euler(rotations.from_matrix(turn))).round(10)
    oriented, own = (angles, np.zeros(3)) if subtype == JOINT else (np.zeros(3), angles)
    channels = zip(PROPERTIES, (local[:3, 3], own, scale.round(12)), strict=True)
    table = properties(
        ("PreRotation", "Vector3D", "Vector", "", *oriented.tolist()),
        ("RotationActive", "bool", "", "", 1),
        ("InheritType", "enum", "", "", 1),
        ("DefaultAttributeIndex", "int", "Integer", "", 0),
        *(animatable(key, key, values) for key, values in channels),
    )
    children = [leaf("Version", 232), table, *leaves(Shading=True, Culling="CullingOff")]
    model = editor.add("Model", name, subtype, children)
    editor.connect(model, parent)
    if subtype != MESH:
        flags = leaves(TypeFlags="Skeleton" if subtype == JOINT else "Null")
        editor.connect(editor.add("NodeAttribute", name, subtype, flags), model)
    return model


def add_bind_pose(editor: Editor, matrices: Mapping[Any, Doubles]) -> None:
    """Adds a bind pose, from each model's id and its matrix to the world."""
    header = leaves(Type="BindPose", Version=100, NbPoseNodes=len(matrices))
    editor.add("Pose", "BindPose", "BindPose", [*header, *starmap(_entry, matrices.items())])


def extend_bind_pose(
    editor: Editor, pose: Element, mesh: Any, matrices: Mapping[Any, Doubles]
) -> None:
    """Adds the models that a bind pose lacks, if it has the model `mesh`."""
    record = editor.current(pose)
    known = [entry.value("Node") for entry in record.all("PoseNode")]
    new = [_entry(id_, matrix) for id_, matrix in matrices.items() if id_ not in known]
    if new and mesh in known:
        record = record.with_child(leaf("NbPoseNodes", len(known) + len(new)))
        editor.replace(pose, [*record.children, *new])


def _entry(id_: Any, matrix: Doubles) -> Record:
    return Record("PoseNode", (), [leaf("Node", np.int64(id_)), matrix_record("Matrix", matrix)])
