"""Weights that a mesh already has, and which of them to keep. Private, and used by the add-on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from osteo import _core
from osteo._base.arrays import Bools, Bytes, Floats, Indices

if TYPE_CHECKING:
    from osteo._core import ExistingArrays


class Role(IntEnum):
    """What becomes of a joint's weights; ext/core/weights/auto/existing.h says more."""

    FREE = _core.EXISTING_FREE
    LOCKED = _core.EXISTING_LOCKED
    UNTOUCHED = _core.EXISTING_UNTOUCHED
    YIELDING = _core.EXISTING_YIELDING


@dataclass(frozen=True)
class Existing:
    """For one mesh. Unlike those of `Weights`, the rows need not be sorted nor sum to 1."""

    joints: Indices  # (vertices, k)
    values: Floats
    roles: Bytes  # By joint.
    chosen: Bools  # By vertex. The others keep their weights, and the chosen blend into them.


def join_existing(parts: Sequence[Existing]) -> ExistingArrays:
    """As for the meshes joined in that order."""
    width = max(1, *(part.joints.shape[1] for part in parts))
    padding = [((0, 0), (0, width - part.joints.shape[1])) for part in parts]
    joints = np.vstack([np.pad(p.joints, pad) for p, pad in zip(parts, padding, strict=True)])
    values = np.vstack([np.pad(p.values, pad) for p, pad in zip(parts, padding, strict=True)])
    roles = np.array([part.roles for part in parts], np.uint8)
    mesh = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part.chosen) for part in parts])
    chosen = np.concatenate([part.chosen for part in parts])
    return (joints, values, width, roles.shape[1]), chosen, mesh, roles
