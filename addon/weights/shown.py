"""Keeps a mesh's vertex groups up with weights that change a little at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Object
from numpy.typing import NDArray

import osteo

from ..common.write import fill


class Shown:
    """What the groups hold. Blender takes entries one at a time, so only those that differ go."""

    def __init__(self, weights: osteo.Weights) -> None:
        self._joints, self._values = weights.joints.copy(), weights.values.copy()

    def update(
        self,
        skin: Object,
        names: Sequence[str | None],
        weights: osteo.Weights,
        rows: NDArray[Any],
        least: float,
    ) -> None:
        """A joint with no name is left alone, and so is a row that changes by `least` or less."""
        width = max(weights.joints.shape[1], self._joints.shape[1])
        self._joints, self._values = _widened(self._joints, width), _widened(self._values, width)
        joints, values = (
            _widened(weights.joints[rows], width),
            _widened(weights.values[rows], width),
        )
        old_joints, old_values = self._joints[rows], self._values[rows]
        same = joints[:, :, None] == old_joints[:, None, :]
        change = np.abs(values - (same * old_values[:, None, :]).sum(axis=2)) * (values > 0)
        gone = (old_values > 0) & ~(same & (values[:, :, None] > 0)).any(axis=1)
        due = (np.maximum(change, old_values * gone) > least).any(axis=1, keepdims=True)
        self._joints[rows] = np.where(due, joints, old_joints)
        self._values[rows] = np.where(due, values, old_values)

        groups, active = skin.vertex_groups, skin.vertex_groups.active_index
        to_set, to_drop = due & (values > 0) & ((change > 0) | (least == 0)), due & gone
        for joint in np.unique(np.concatenate([joints[to_set], old_joints[to_drop]])):
            if name := names[joint]:
                group = groups.get(name) or groups.new(name=name)
                group.remove(rows[(to_drop & (old_joints == joint)).any(axis=1)].tolist())
                own = to_set & (joints == joint)
                fill(group, rows[own.any(axis=1)].astype(np.int32), values[own])
        groups.active_index = active


def _widened(table: NDArray[Any], width: int) -> NDArray[Any]:
    return (
        table if table.shape[1] == width else np.pad(table, ((0, 0), (0, width - table.shape[1])))
    )
