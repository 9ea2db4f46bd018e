"""Foot IK: plants feet on uneven ground."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core, rotations
from osteo._anatomy.figure import Figure
from osteo._base import arrays, expect
from osteo._base.arrays import Bools, Doubles
from osteo._base.numerics import smoothstep
from osteo._errors import InputError
from osteo._model.mesh import Mesh
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, Skeleton
from osteo.ik import _batch
from osteo.ik._batch import Result
from osteo.ik._chain import Limit
from osteo.ik._legs import Leg, find_pelvis
from osteo.ik._posture import move_joint, relink

# In leg lengths: how far above and below the floor rays look for the ground, and how high a foot
# must be lifted before it ignores the ground's slope.
_STEP_UP, _STEP_DOWN, _LIFT = 0.75, 3.0, 0.25
_ROLL = 2 / 3  # The share of a slope to its side that a body takes. Animals stay nearer upright.


class FootPlanter:
    """Moves poses that were made on a flat floor onto a ground mesh.

    Each foot keeps its height, now above the ground under it, and its sole takes the slope unless
    it is lifted. On three legs or more, the body pitches and rolls with the ground. The pelvis then
    follows the foot that goes lowest, so every leg can reach. A foot with no ground under it keeps
    to the floor, and is not `reached`.

    Args:
        skeleton: At rest, standing on the floor.
        legs: For each leg its foot, as in `body_limits(skeleton).feet`; or its joints, such as
            `(thigh, shin, foot)`. A foot on no known leg has its parents for shin and thigh.
        ground: The ground mesh: in model space,
            or in world space if `solve` is given `model_to_world`.
        up: The up direction, in the ground's space.
        floor: The flat floor's height above the model's origin, along `up`.
        pelvis: The joint that is raised, lowered and tilted. Default: the joint that carries all
            the legs and the trunk.
        limits: By joint, how far it may turn. Default: freely, but a hocked leg has hinges.

    Raises:
        InputError: A leg's joints are not below one another and the pelvis.
    """

    __module__ = "osteo.ik"

    def __init__(
        self,
        skeleton: Skeleton,
        legs: Sequence[Joint | tuple[Joint, ...]],
        ground: Mesh,
        *,
        up: ArrayLike,
        floor: float = 0.0,
        pelvis: Joint | None = None,
        limits: Mapping[Any, Limit] | None = None,
    ) -> None:
        self._figure = Figure(expect.instance("skeleton", skeleton, Skeleton))
        self._ground = expect.instance("ground", ground, Mesh)
        self._up, self._floor = arrays.direction("up", up), arrays.number("floor", floor, -1e30)
        if isinstance(legs, str) or not np.iterable(legs) or not len(legs):
            raise InputError("legs must be a sequence of one foot or more")
        self._legs = [Leg(self._figure, leg, limits) for leg in legs]
        self._pelvis = find_pelvis(self._figure, self._legs, pelvis)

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
        result, placement = self._prepare(start, model_to_world)
        skeleton, pose, up = self._figure.linked, result.pose, self._up
        hips, ankles, lengths = self._place_legs(pose, placement)
        levels, normals, found = self._cast(ankles, lengths, placement)
        rises, tilts = self._follow_slopes(ankles, lengths, levels, normals, placement)
        goals = ankles + rises[..., None] * up

        motion = np.broadcast_to(np.eye(4), (*goals.shape[:-2], 4, 4)).copy()
        if len(self._legs) > 2:
            under_hips = self._cast(hips, lengths, placement)
            motion[..., :3, :3] = _tilt_to_plane(
                np.concatenate([ankles, hips], axis=-2),
                np.concatenate([levels, under_hips[0]], axis=-1),
                np.concatenate([found, under_hips[2]], axis=-1),
                up,
            )
        centre = hips.mean(axis=-2, keepdims=True)
        tilted = centre + (hips - centre) @ motion[..., :3, :3].swapaxes(-1, -2)
        lift = _highest_lift(tilted - goals, hips - ankles, up)
        motion[..., :3, 3] = (centre - centre @ motion[..., :3, :3].swapaxes(-1, -2))[..., 0, :]
        motion[..., :3, 3] += lift[..., None] * up

        to_model, feet = np.linalg.inv(placement), [leg.foot for leg in self._legs]
        soles = placement[..., None, :3, :3] @ skeleton.joint_matrices(pose)[..., feet, :3, :3]
        soles = to_model[..., None, :3, :3] @ tilts @ soles
        goals = goals @ to_model[..., :3, :3].swapaxes(-1, -2) + to_model[..., None, :3, 3]
        move_joint(skeleton, pose, self._pelvis, to_model @ motion @ placement)

        result.reached[...] = found.all(axis=-1)
        for index, leg in enumerate(self._legs):
            planted = leg.reach(goals[..., index, :], soles[..., index, :, :], pose)
            pose.rotations = planted.pose.rotations
            result.reached[...] &= planted.reached
            result.iterations[...] += planted.iterations
            result.error[..., index] = planted.error[..., 0]
            result.angle_error[..., index] = planted.angle_error[..., 0] * (
                leg.foot not in leg.joints
            )
        return replace(result, pose=relink(pose, skeleton, self._figure.skeleton))

    def over_ground(
        self, *, start: Pose | None = None, model_to_world: ArrayLike | None = None
    ) -> Bools:
        """Returns, as (..., legs), whether each foot has ground under it, within the rays' reach.

        Args:
            start: The poses on the flat floor. Default: rest.
            model_to_world: (..., 4, 4): where the model stands for each pose.
        """
        result, placement = self._prepare(start, model_to_world)
        return self._cast(*self._place_legs(result.pose, placement)[1:], placement)[2]

    def _prepare(
        self, start: Pose | None, model_to_world: ArrayLike | None
    ) -> tuple[Result, Doubles]:
        """Returns a result that has the start poses on the linked skeleton, and the placement."""
        given = np.eye(4) if model_to_world is None else model_to_world
        placement = arrays.doubles("model_to_world", given, (..., 4, 4))
        if not (np.abs(placement) < 1e30).all() or not np.linalg.det(placement).all():
            raise InputError("model_to_world must be finite and have an inverse")
        skeleton = self._figure.skeleton
        _, result = _batch.prepare(
            skeleton, len(self._legs), start, (placement, None, None), is_motion=False
        )
        return replace(result, pose=relink(result.pose, skeleton, self._figure.linked)), placement

    def _place_legs(self, pose: Pose, placement: Doubles) -> tuple[Doubles, Doubles, Doubles]:
        """Returns each leg's hip, ankle and length, in world space."""
        skeleton = self._figure.linked
        skinning = placement[..., None, :3, :] @ skeleton.skinning_matrices(pose)
        hips, ankles, lengths = [], [], []
        for leg in self._legs:
            rest = np.column_stack(
                [[*skeleton.heads[leg.joints], leg.ankle], np.ones(len(leg.joints) + 1)]
            )
            corners = (skinning[..., [*leg.joints, leg.foot], :, :] @ rest[..., None])[..., 0]
            hips.append(corners[..., 0, :])
            ankles.append(corners[..., -1, :])
            lengths.append(np.linalg.norm(np.diff(corners, axis=-2), axis=-1).sum(axis=-1))
        return np.stack(hips, axis=-2), np.stack(ankles, axis=-2), np.stack(lengths, axis=-1)

    def _heights(self, points: Doubles, placement: Doubles) -> Doubles:
        """Returns the heights of points in world space above the flat floor."""
        heights: Doubles = (points - placement[..., None, :3, 3]) @ self._up - self._floor
        return heights

    def _cast(
        self, points: Doubles, lengths: Doubles, placement: Doubles
    ) -> tuple[Doubles, Doubles, Bools]:
        """Returns the ground's height above the floor under each point, its normal, and whether
        there is any ground."""
        on_floor = points - self._heights(points, placement)[..., None] * self._up
        # Legs of unlike length look equally far, or a slope would end sooner for the short ones.
        reach = lengths.max(axis=-1, keepdims=True)
        starts, ends = (
            (on_floor + (share * reach)[..., None] * self._up).reshape(-1, 3)
            for share in (_STEP_UP, -_STEP_DOWN)
        )
        fractions, normals = np.empty(len(starts)), np.empty(starts.shape)
        _core.cast_rays(self._ground._arrays, starts, ends, fractions, normals)
        found = np.isfinite(fractions).reshape(lengths.shape)
        shares = np.where(
            found, _STEP_UP - (_STEP_UP + _STEP_DOWN) * fractions.reshape(found.shape), 0
        )
        return shares * reach, normals.reshape(points.shape), found

    def _follow_slopes(
        self,
        ankles: Doubles,
        lengths: Doubles,
        levels: Doubles,
        normals: Doubles,
        placement: Doubles,
    ) -> tuple[Doubles, Doubles]:
        """Returns each foot's rise and tilt, in world space."""
        rest = np.array([leg.ankle for leg in self._legs]) @ placement[..., :3, :3].swapaxes(-1, -2)
        at_rest = rest @ self._up - self._floor
        axes = np.cross(self._up, normals)
        sines = np.linalg.norm(axes, axis=-1)
        above_rest = self._heights(ankles, placement) - at_rest
        lifted = np.clip(above_rest / np.maximum(_LIFT * lengths, 1e-300), 0, 1)
        slopes = np.arcsin(np.minimum(sines, np.sin(np.pi / 3))) * (1 - smoothstep(lifted))
        tilts = rotations.from_vector(axes * (slopes / np.maximum(sines, 1e-300))[..., None])
        # The ankle stays as far from the slope as it was from the floor.
        return levels + np.maximum(at_rest, 0) * (1 / np.cos(slopes) - 1), rotations.to_matrix(
            tilts
        )


def _tilt_to_plane(points: Doubles, levels: Doubles, found: Bools, up: Doubles) -> Doubles:
    """Returns the body's rotation, for the plane that best fits the levels at the points."""
    flat = points - (points @ up)[..., None] * up
    spread = flat - flat.mean(axis=-2, keepdims=True)
    along = np.linalg.eigh(spread.swapaxes(-1, -2) @ spread)[1][..., -1]
    weights = found / np.maximum(found.sum(axis=-1, keepdims=True), 1)
    offsets = (flat - weights[..., None, :] @ flat) * found[..., None]
    gradient = (np.linalg.pinv(offsets, 0.02) @ levels[..., None])[..., 0]
    pitch = (gradient * along).sum(axis=-1, keepdims=True) * along
    axes = np.cross(pitch + _ROLL * (gradient - pitch), up)
    slopes = np.linalg.norm(axes, axis=-1, keepdims=True)
    angles = np.minimum(np.arctan(slopes), np.pi / 4)
    return rotations.to_matrix(rotations.from_vector(axes * angles / np.maximum(slopes, 1e-300)))


def _highest_lift(now: Doubles, before: Doubles, up: Doubles) -> Doubles:
    """Returns the highest lift of the body at which no leg is longer than it was on the floor.

    `now` and `before` are each leg's vector from the ankle to the hip.
    """
    across = (now * now).sum(axis=-1) - (now @ up) ** 2
    heights = np.sqrt(np.maximum((before * before).sum(axis=-1) - across, 0))
    lift: Doubles = (np.copysign(heights, before @ up) - now @ up).min(axis=-1)
    return lift
