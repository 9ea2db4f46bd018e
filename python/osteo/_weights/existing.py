"""Weights that a mesh already has, and which of them to keep when it is weighted again."""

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
    """What becomes of a joint's existing weights; ext/core/weights/auto/existing.h defines each."""

    FREE = _core.EXISTING_FREE
    LOCKED = _core.EXISTING_LOCKED
    UNTOUCHED = _core.EXISTING_UNTOUCHED
    YIELDING = _core.EXISTING_YIELDING


@dataclass(frozen=True)
class Existing:
    """One mesh's existing weights. Unlike in `Weights`, rows need not be sorted or sum to 1."""

    joints: Indices  # (vertices, k): the joint of each weight in `values`.
    values: Floats
    roles: Bytes  # By joint: its Role.
    chosen: Bools  # By vertex: it is weighted again, and blends into the vertices that are not.


def join_existing(parts: Sequence[Existing]) -> ExistingArrays:
    """Returns the core's arrays for the existing weights of several meshes, joined end to end."""
    width = max(1, *(part.joints.shape[1] for part in parts))
    padding = [((0, 0), (0, width - part.joints.shape[1])) for part in parts]
    joints = np.vstack([np.pad(p.joints, pad) for p, pad in zip(parts, padding, strict=True)])
    values = np.vstack([np.pad(p.values, pad) for p, pad in zip(parts, padding, strict=True)])
    roles = np.array([part.roles for part in parts], np.uint8)
    mesh = np.repeat(np.arange(len(parts), dtype=np.int32), [len(part.chosen) for part in parts])
    chosen = np.concatenate([part.chosen for part in parts])
    return (joints, values, width, roles.shape[1]), chosen, mesh, roles
