"""Keeps a rig's controls out of automatic weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from osteo import _core
from osteo._anatomy import Role, joint_roles
from osteo._anatomy.idle import idle_joints
from osteo._base import expect
from osteo._base.arrays import Bools, Indices
from osteo._model.mesh import Mesh
from osteo._model.skeleton import Skeleton

if TYPE_CHECKING:
    from osteo._core import MarksArrays, SkeletonArrays


def find_controls(meshes: Sequence[Mesh], skeleton: Skeleton, include_controls: bool) -> Bools:
    """Returns a mask of the deforming joints that take no weight unless they are asked for."""
    if expect.flag("include_controls", include_controls):
        return np.zeros(len(skeleton), bool)
    return idle_joints(skeleton, meshes)


def marked_joints(entries: MarksArrays) -> Indices:
    """Returns the joints that marks give weight to, by assigning or fixing vertices."""
    _, joints, values = entries
    marked: Indices = joints[values != 0]
    return marked


def arrays_without(skeleton: Skeleton, controls: Bools) -> SkeletonArrays:
    """Returns the skeleton's arrays for the core, with the `controls` set not to deform."""
    if not controls.any():
        return skeleton._arrays
    parents, heads, tails, orientations, scales, deform, guessed = skeleton._arrays
    if guessed:
        # A guessed tail prefers a deforming child. End markers count as deforming here, or a
        # head's tail would point at an eye.
        aiming = deform & (~controls | (joint_roles(skeleton) == Role.END))
        tails = np.empty_like(heads)
        _core.guess_tails((parents, heads, heads, orientations, scales, aiming, True), tails)
    return parents, heads, tails, orientations, scales, deform & ~controls, guessed
