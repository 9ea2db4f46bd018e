"""Full-body IK: natural poses of a body from a few goals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import rotations
from osteo._anatomy.figure import Figure
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.numerics import nearest_rotation
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, Skeleton
from osteo.ik import _batch
from osteo.ik._batch import Result
from osteo.ik._chain import Effector, Limit, as_effector, by_joint
from osteo.ik._posture import Posture, move_joint, relink


class FullBody:
    """Poses a body on two legs or four from goals for a few points, as it would pose itself.

    Of the poses that meet the goals within the `body_limits`, it finds the one that takes the least
    effort. So limbs move before the trunk, the spine bends evenly, and elbows hang.

    Args:
        skeleton: At rest.
        effectors: Each a joint, meaning its tail, or an `Effector`. A goal is missed if it would
            take more effort than its weight is worth; 1 is enough for any ordinary pose.
        limits: By joint, a limit in place of the natural one.
        tolerance: The distance within which a goal is reached, as a fraction of the longest chain,
            and also the angle, in radians.

    Raises:
        InputError: A joint is unknown, or the skeleton is no body with legs.
    """

    __module__ = "osteo.ik"

    def __init__(
        self,
        skeleton: Skeleton,
        effectors: Sequence[Joint | Effector] | Joint | Effector,
        *,
        limits: Mapping[Any, Limit] | None = None,
        tolerance: float = 1e-5,
    ) -> None:
        self._figure = figure = Figure(expect.instance("skeleton", skeleton, Skeleton))
        tips = [as_effector("effectors", one) for one in expect.one_or_more(effectors)]
        if not tips:
            raise InputError("effectors must name one joint or more")
        joints = [skeleton._index("effectors", tip.joint) for tip in tips]
        own = {joint: limit for joint, _, limit in by_joint(skeleton, "limits", limits)}
        self._tolerance = arrays.number("tolerance", tolerance, 0)
        if not figure.limbs:
            raise InputError("the skeleton is no body with two legs or more; use ik.Solver for it")
        above_root = figure.ancestry(figure.root)[1:]
        self._moving = {j for joint in joints for j in figure.ancestry(joint)} - {*above_root}
        self._posture = Posture(figure, tips, self._moving, sliding=[figure.root], limits=own)
        self._weights = self._posture.chain.effectors[: len(tips)].copy()

    def solve(
        self,
        positions: ArrayLike,
        orientations: ArrayLike | None = None,
        *,
        start: Pose | None = None,
    ) -> Result:
        """Solves independent problems, on all threads. Their leading axes broadcast together.

        Args:
            positions: (..., effectors, 3): the goal positions, in model space.
            orientations: (..., effectors, 4): the goal orientations, as quaternions in model space.
            start: The pose to change as little as possible, such as a frame of an animation.
                Default: a relaxed pose, which stands and faces as the goals do.

        Returns:
            The solved poses, with their errors and whether each reached its goals.

        Raises:
            InputError: An array has the wrong shape, or a number is not finite.
        """
        skeleton, posture, count = self._figure.skeleton, self._posture, len(self._weights)
        points = _batch.goals(
            "positions", arrays.finite("positions", positions, (..., 3)), count, 3
        )
        turns = _batch.goals("orientations", orientations, count, 4)
        _, given = _batch.prepare(skeleton, count, start, (points, turns, None), is_motion=False)
        reference = relink(given.pose, skeleton, posture.skeleton)
        if start is None:
            self._relax(reference)
        goals = posture.goals_of(reference)
        goals[0][..., :count, :] = points
        if turns is not None:
            goals[1][..., :count, :] = turns
        if start is None:
            self._carry_to_goals(reference, goals, is_oriented=turns is not None)

        result = posture.solve(
            goals,
            reference,
            reference,
            up=self._figure.axes[:, 1],
            tolerance=self._tolerance,
            oriented=turns is not None,
        )
        return Result(
            relink(result.pose, posture.skeleton, skeleton),
            result.reached,
            result.error[..., :count],
            result.angle_error[..., :count] * (turns is not None),
            result.iterations,
            result.singular,
            result.lagging,
        )

    def _relax(self, pose: Pose) -> None:
        for joint, own in self._posture.ranges.items():
            if own.relaxed is not None and joint in self._moving:
                pose.rotations[..., joint, :] = self._posture.relaxed_rotation(joint)

    def _carry_to_goals(
        self, pose: Pose, goals: tuple[Doubles, Doubles], *, is_oriented: bool
    ) -> None:
        """Turns and moves the root, so that the pose fits the goals best as a rigid body."""
        figure, count = self._figure, len(self._weights)
        joints = self._posture.joints[:count].tolist()
        points, turns = (own[..., :count, :] for own in self._posture.goals_of(pose))
        wanted, wanted_turns = (own[..., :count, :] for own in goals)
        # A hand says little about where the body is, and the trunk says much.
        trust = np.array(
            [
                4.0 if not limb else 1.0 if limb.stands else 0.3
                for limb in map(figure.limb_of, joints)
            ]
        )
        weights = trust * (self._weights["position_weight"][:, 0] > 0) + 1e-9
        centre, wanted_centre = (weights @ own / weights.sum() for own in (points, wanted))
        arms, wanted_arms = points - centre[..., None, :], wanted - wanted_centre[..., None, :]
        size = max(limb.length for limb in figure.limbs)
        covariance = (wanted_arms * weights[:, None]).swapaxes(-1, -2) @ arms / size**2
        if is_oriented:
            weights = 0.05 * trust**2 * (self._weights["orientation_weight"][:, 0] > 0)
            changes = rotations.to_matrix(
                rotations.multiply(wanted_turns, rotations.inverse(turns))
            )
            covariance += (changes * weights[:, None, None]).sum(axis=-3)
        # The small identity keeps the body as it stands about any axis that the goals leave open.
        turn = nearest_rotation(covariance + 1e-3 * np.eye(3))
        motion = np.zeros((*turn.shape[:-2], 4, 4))
        motion[..., :3, :3], motion[..., 3, 3] = turn, 1
        motion[..., :3, 3] = wanted_centre - (turn @ centre[..., None])[..., 0]
        move_joint(self._posture.skeleton, pose, figure.root, motion)
