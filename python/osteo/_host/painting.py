"""The Heat Brush: marks as arrays, a painter that outlives a stroke, and each dab's changes.

`SHELL_KINDS` names the kinds that `Marks.set_kind` takes. `rows` is always the slice of one mesh
among the meshes end to end.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Bools, Floats, Indices
from osteo._model.weights import Weights
from osteo._weights.marks import KINDS, Marks
from osteo._weights.painter import HeatPainter

Painter: TypeAlias = HeatPainter[Sequence[Weights]]

SHELL_KINDS = tuple(KINDS)


class MarkMasks(NamedTuple):
    """All the marks of one mesh, as masks by vertex. A mask may be all False."""

    assigned: dict[int, Bools]  # By joint.
    barred: dict[int, Bools]  # By joint.
    kinds: dict[str, Bools]  # By kind of shell, except "automatic".
    fixed: Bools


def mark_masks(marks: Marks, rows: slice) -> MarkMasks:
    """Returns the marks of one mesh, for the host to store."""
    owners = marks._owners[rows]
    return MarkMasks(
        {int(joint): owners == joint for joint in np.unique(owners[owners >= 0])},
        {joint: barred[rows] for joint, barred in marks._barred.items()},
        {kind: marks._kinds[rows] == number for kind, number in KINDS.items() if number},
        marks._fixed[rows],
    )


def masks_to_draw(marks: Marks, rows: slice, joint: int | None) -> tuple[Bools, Bools, Bools]:
    """Returns which vertices of one mesh are assigned to `joint`, barred from it, and fixed."""
    fixed = marks._fixed[rows]
    nothing = np.zeros_like(fixed)
    if joint is None:
        return nothing, nothing, fixed
    barred = marks._barred[joint][rows] if joint in marks._barred else nothing
    return marks._owners[rows] == joint, barred, fixed


def flag_as_fixed(marks: Marks, fixed: Bools) -> None:
    """Sets the mask of fixed vertices without their weights, which are slow for a host to read.

    Such marks can be edited and stored again, but not solved with.
    """
    marks._fixed = fixed


def influence_limit(weights: Sequence[Weights]) -> int:
    """Returns a `max_influences` for a painter that drops none of these weights: at least 4."""
    counts = (int(np.count_nonzero(part.values, axis=1).max(initial=0)) for part in weights)
    return max(4, *counts)


def restart_painter(painter: Painter, weights: Sequence[Weights], marks: Marks) -> bool:
    """Makes a painter go on from other weights and marks for the same meshes, as after an undo.

    That is much faster than making a new one. Returns False, and changes nothing, if the kinds of
    the shells differ, because a painter's automatic weights depend on them.
    """
    if not np.array_equal(painter.marks._kinds, marks._kinds):
        return False
    painter._restart(weights, marks)
    return True


def fix_current_weights(painter: Painter, vertices: Indices) -> None:
    """Fixes the vertices at the weights that they have now, which needs no solve."""
    painter.marks.fix(vertices, painter.weights)
    painter._restart(painter.weights, painter.marks)


def update_painter(painter: Painter, locked: Bools, mesh_locks: Bools) -> Indices:
    """Solves around new marks, as `HeatPainter.update` does, and returns the vertices solved.

    `locked` is by joint, and holds on all meshes. `mesh_locks` is (meshes, joints), and adds the
    joints that are locked on one mesh only.
    """
    return painter._update(locked, mesh_locks)


class JointChange(NamedTuple):
    """What a host must write to bring one joint's weights on one mesh up to date."""

    joint: int
    removed: Indices  # The vertices that lose the joint.
    vertices: Indices  # The vertices that get a new weight for it.
    values: Floats  # Their new weights.


class WeightTracker:
    """Remembers the weights that a host holds for one mesh, so that only changes are written."""

    def __init__(self, weights: Weights) -> None:
        self._joints, self._values = weights.joints.copy(), weights.values.copy()

    def advance(
        self, weights: Weights, vertices: NDArray[Any], threshold: float
    ) -> list[JointChange]:
        """Returns the changes that take these vertices to `weights`, and counts them as written.

        A vertex is put off until one of its weights has changed by more than `threshold`.
        """
        vertices = vertices.astype(np.int32)
        width = max(weights.joints.shape[1], self._joints.shape[1])
        self._joints, self._values = _widened(self._joints, width), _widened(self._values, width)
        joints = _widened(weights.joints[vertices], width)
        values = _widened(weights.values[vertices], width)
        old_joints, old_values = self._joints[vertices], self._values[vertices]
        same = joints[:, :, None] == old_joints[:, None, :]
        change = np.abs(values - (same * old_values[:, None, :]).sum(axis=2)) * (values > 0)
        gone = (old_values > 0) & ~(same & (values[:, :, None] > 0)).any(axis=1)
        due = (np.maximum(change, old_values * gone) > threshold).any(axis=1, keepdims=True)
        self._joints[vertices] = np.where(due, joints, old_joints)
        self._values[vertices] = np.where(due, values, old_values)

        to_set, to_drop = due & (values > 0) & ((change > 0) | (threshold == 0)), due & gone
        changes = []
        for joint in np.unique(np.concatenate([joints[to_set], old_joints[to_drop]])).tolist():
            removed = vertices[(to_drop & (old_joints == joint)).any(axis=1)]
            slots = to_set & (joints == joint)
            changes.append(JointChange(joint, removed, vertices[slots.any(axis=1)], values[slots]))
        return changes


def _widened(table: NDArray[Any], width: int) -> NDArray[Any]:
    missing = width - table.shape[1]
    return np.pad(table, ((0, 0), (0, missing))) if missing else table
