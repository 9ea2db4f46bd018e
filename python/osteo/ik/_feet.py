"""Foot IK: plants feet on uneven ground."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core, rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.mesh import Mesh
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, Skeleton
from osteo.ik import _batch
from osteo.ik._batch import Result
from osteo.ik._chain import Effector, Limit, lineage
from osteo.ik._solver import Solver
from osteo.ik._two_bone import TwoBone

# In leg lengths: how far above and below the floor rays look for the ground, and how high a foot
# must be lifted base_to_model it ignores the ground's slope.
_STEP_UP, _STEP_DOWN, _LIFT = 0.75, 3.0, 0.25


class FootPlanter:
    """Moves poses that were made on a flat floor onto a ground mesh.

    Each foot keeps its height, now above the ground under it, and its sole takes the slope unless
    it is lifted. The pelvis follows the foot that goes lowest, so every leg can reach. A foot with
    no ground under it keeps to the floor, and is not `reached`.

    Args:
        skeleton: At rest, standing on the floor.
        legs: For each leg, a foot whose parent and grandparent are the shin and thigh, or `(thigh,
            shin, foot)`.
        ground: The ground mesh: in model space,
            or in world space if `solve` is given `model_to_world`.
        up: The up direction, in the ground's space.
        floor: The flat floor's height above the model's origin, along `up`.
        pelvis: The joint that is raised or lowered. Default:
            the lowest joint that carries all the legs.
        limits: By joint, how far it may turn. Default: freely.

    Raises:
        InputError: A leg's joints are not below one another and the pelvis.
    """

    __module__ = "osteo.ik"

    def __init__(
        self,
        skeleton: Skeleton,
        legs: Sequence[Joint | tuple[Joint, Joint, Joint]],
        ground: Mesh,
        *,
        up: ArrayLike,
        floor: float = 0.0,
        pelvis: Joint | None = None,
        limits: Mapping[Any, Limit] | None = None,
    ) -> None:
        self._skeleton = expect.instance("skeleton", skeleton, Skeleton)
        self._ground = expect.instance("ground", ground, Mesh)
        self._up, self._floor = arrays.direction("up", up), arrays.number("floor", floor, -1e30)
        if isinstance(legs, str) or not np.iterable(legs) or not len(legs):
            raise InputError("legs must be a sequence of one foot or more")
        self._legs = np.array([_leg(skeleton, leg) for leg in legs])
        self._pelvis = _pelvis(skeleton, self._legs[:, 0].tolist(), pelvis)

        # Two-bone IK places each knee. The general solver then turns the foot and keeps the limits.
        self._solvers = []
        for thigh, shin, foot in self._legs.tolist():
            ankle = Effector(foot, offset=(0, 0, 0), orientation_weight=1e-3)
            stiffness = dict.fromkeys(set(lineage(skeleton, foot)) - {foot}, 0.999)
            stiffness |= dict.fromkeys(set(stiffness) - {thigh, shin}, 1.0)
            general = Solver(
                skeleton, ankle, root=thigh, limits=limits, stiffness=stiffness, restarts=0
            )
            self._solvers.append((TwoBone(skeleton, thigh, shin, effector=ankle), general))

    def solve(
        self, *, start: Pose | None = None, model_to_world: ArrayLike | None = None
    ) -> Result:
        """Plants the feet of each pose independently. Smooth ground gives a smooth motion.

        Args:
            start: The poses on the flat floor. Default: rest.
            model_to_world: (..., 4, 4): where the model stands for each pose.

        Returns:
            The planted poses, with an error for each foot, in model space.
        """
        given = np.eye(4) if model_to_world is None else model_to_world
        placement = arrays.doubles("model_to_world", given, (..., 4, 4))
        if not (np.abs(placement) < 1e30).all() or not np.linalg.det(placement).all():
            raise InputError("model_to_world must be finite and have an inverse")
        feet = self._legs[:, 2]
        _, result = _batch.prepare(
            self._skeleton, len(feet), start, (placement, None, None), is_motion=False
        )
        pose, to_model = result.pose, np.linalg.inv(placement)[..., None, :3, :3]
        matrices = self._skeleton.joint_matrices(pose)

        rises, tilts, found = self._follow_ground(matrices, placement)
        lifts = (to_model @ self._up) * rises[..., None]
        ankles = matrices[..., :3, 3][..., feet, :] + lifts
        soles = to_model @ tilts @ placement[..., None, :3, :3] @ matrices[..., feet, :3, :3]
        drop = np.take_along_axis(lifts, rises.argmin(axis=-1)[..., None, None], axis=-2)
        pelvis = matrices[..., self._pelvis, :3, :3] / pose.scales[..., self._pelvis, None, :]
        base_to_model = pelvis @ rotations.to_matrix(pose.rotations[..., self._pelvis, :]).swapaxes(
            -1, -2
        )
        pose.translations[..., self._pelvis, :] += (
            np.linalg.pinv(base_to_model) @ drop.swapaxes(-1, -2)
        )[..., 0]

        result.reached[...] = found.all(axis=-1)
        for leg, (limb, general) in enumerate(self._solvers):
            bent = limb.solve(ankles[..., leg, :], start=pose).pose
            orientations = rotations.from_matrix(soles[..., leg : leg + 1, :, :])
            planted = general.solve(ankles[..., leg : leg + 1, :], orientations, start=bent)
            pose.rotations = planted.pose.rotations
            result.reached[...] &= planted.reached
            result.iterations[...] += planted.iterations
            result.error[..., leg] = planted.error[..., 0]
            result.angle_error[..., leg] = planted.angle_error[..., 0]
        return result

    def _follow_ground(
        self, matrices: Doubles, placement: Doubles
    ) -> tuple[Doubles, Doubles, arrays.Bools]:
        """Returns each foot's rise and tilt in world space, and whether it is over ground."""
        up, linear = self._up, placement[..., None, :3, :3]
        # The hips, knees and ankles, in world axes but relative to the model's origin.
        corners = matrices[..., :3, 3][..., self._legs, :] @ linear.swapaxes(-1, -2)
        lengths = np.linalg.norm(np.diff(corners, axis=-2), axis=-1).sum(axis=-1)
        heights = corners[..., 2, :] @ up - self._floor
        at_rest = (linear @ self._skeleton.heads[self._legs[:, 2], :, None])[
            ..., 0
        ] @ up - self._floor
        on_floor = corners[..., 2, :] + placement[..., None, :3, 3] - heights[..., None] * up

        ends = [
            (on_floor + (reach * lengths)[..., None] * up).reshape(-1, 3)
            for reach in (_STEP_UP, -_STEP_DOWN)
        ]
        fractions, normals = np.empty(len(ends[0])), np.empty(ends[0].shape)
        _core.cast_rays(self._ground._arrays, ends[0], ends[1], fractions, normals)
        found = np.isfinite(fractions).reshape(lengths.shape)
        levels = np.where(
            found, _STEP_UP - (_STEP_UP + _STEP_DOWN) * fractions.reshape(found.shape), 0
        )

        axes = np.cross(up, normals.reshape(*found.shape, 3))
        sines = np.linalg.norm(axes, axis=-1)
        lifted = np.clip((heights - at_rest) / np.maximum(_LIFT * lengths, 1e-300), 0, 1)
        slopes = np.arcsin(np.minimum(sines, np.sin(np.pi / 3))) * (
            1 - lifted**2 * (3 - 2 * lifted)
        )
        tilts = rotations.from_vector(axes * (slopes / np.maximum(sines, 1e-300))[..., None])
        # The ankle stays as far from the slope as it was from the floor.
        rises = levels * lengths + np.maximum(at_rest, 0) * (1 / np.cos(slopes) - 1)
        return rises, rotations.to_matrix(tilts), found


def _leg(skeleton: Skeleton, leg: Joint | tuple[Joint, Joint, Joint]) -> list[int]:
    if isinstance(leg, tuple | list):
        joints = [skeleton._index("legs", joint) for joint in leg]
    else:
        joints = lineage(skeleton, skeleton._index("legs", leg))[2::-1]
    if len(joints) != 3 or joints[1] not in lineage(skeleton, joints[2])[1:]:
        raise InputError(
            f"the leg {leg!r} needs a thigh, a shin and a foot, each below the one base_to_model"
        )
    return joints


def _pelvis(skeleton: Skeleton, thighs: list[int], given: Joint | None) -> int:
    above = [lineage(skeleton, thigh)[1:] for thigh in thighs]
    shared = [joint for joint in above[0] if all(joint in line for line in above)]
    if given is not None and skeleton._index("pelvis", given) not in shared:
        raise InputError(f"the pelvis, {given!r}, must be above every leg")
    if not shared:
        raise InputError("the legs need a joint above them all, for a pelvis")
    return shared[0] if given is None else skeleton.index(given)
