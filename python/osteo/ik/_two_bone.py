"""Analytic two-bone IK, for arms and legs."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Joint, Skeleton
from osteo.ik import _batch
from osteo.ik._batch import Result
from osteo.ik._chain import Chain, Effector, as_effector, lineage


class TwoBone:
    """Analytic two-bone IK. The knee or elbow points at the pole, whatever the bones' rolls.

    Args:
        skeleton: At rest.
        upper: The thigh or upper arm.
        lower: The shin or forearm: any joint below `upper`.
            The joints between the two keep their pose.
        effector: The point that reaches for the goal, on or below `lower`. Default:
            the tail of `lower`.
        softness: The share of the limb's length, from 0 to 1, over which its reach fades out. 0.03
            takes the pop out of a straightening knee, and falls short of goals in that zone.
        max_stretch: The most that the limb may be lengthened, as a factor on the scale of `upper`.
        tolerance: The distance within which a goal is reached, as a fraction of the limb's length.

    Raises:
        InputError: The joints are not below one another, or a bone has no length.
    """

    __module__ = "osteo.ik"

    def __init__(
        self,
        skeleton: Skeleton,
        upper: Joint,
        lower: Joint,
        *,
        effector: Joint | Effector | None = None,
        softness: float = 0.0,
        max_stretch: float = 1.0,
        tolerance: float = 1e-5,
    ) -> None:
        expect.instance("skeleton", skeleton, Skeleton)
        self._joints = hip, knee = skeleton._index("upper", upper), skeleton._index("lower", lower)
        tip = as_effector("effector", knee if effector is None else effector)
        names = skeleton.names
        if hip not in lineage(skeleton, knee)[1:]:
            raise InputError(f"lower, {names[knee]!r}, must be below upper, {names[hip]!r}")
        if knee not in lineage(skeleton, skeleton.index(tip.joint)):
            raise InputError(
                f"the effector is outside the chain: it is not on or below {names[knee]!r}"
            )
        self._chain = Chain(skeleton, [tip], self._joints)
        if not np.linalg.norm(np.diff(self._hip_knee_and_end(None), axis=0), axis=1).all():
            raise InputError(
                f"the limb of {names[hip]!r} and {names[knee]!r} has a bone of no length"
            )
        self._options = (
            arrays.number("softness", softness, 0, 1),
            arrays.number("max_stretch", max_stretch, 1),
            arrays.number("tolerance", tolerance, 0),
        )

    def solve(
        self,
        positions: ArrayLike,
        *,
        start: Pose | None = None,
        poles: ArrayLike | None = None,
        pole_angle: float = 0.0,
    ) -> Result:
        """Solves independent problems. The knee flips where a goal passes the pole's direction.

        Args:
            positions: (..., 3): the goals, in model space.
            start: The pose to start from, which also poses the joints that do not move. Default:
                rest.
            poles: (..., 3): a point for the knee to point at, in model space. By default the knee
                is carried along with the limb.
            pole_angle: The angle in radians from the pole to the knee,
                about the line from hip to goal.

        Returns:
            The solved poses, with their errors and whether each reached its goal.
        """
        return self._run(positions, start, poles, pole_angle, is_motion=False)

    def track(
        self,
        positions: ArrayLike,
        *,
        start: Pose | None = None,
        poles: ArrayLike | None = None,
        pole_angle: float = 0.0,
    ) -> Result:
        """Solves the frames of one motion in order. The knee swings round instead of flipping.

        Args:
            positions: (frames, 3): the goals, in model space.
            start: One pose, or a pose for each frame, to be corrected. Default: rest.
            poles: (frames, 3): a point for the knee to point at, in model space. By default the
                knee is carried along with the limb.
            pole_angle: The angle in radians from the pole to the knee,
                about the line from hip to goal.

        Returns:
            The pose of each frame, with its error and whether the knee lags behind the pole.
        """
        return self._run(positions, start, poles, pole_angle, is_motion=True)

    def pole_angle(self, pole: ArrayLike, *, start: Pose | None = None) -> float:
        """Returns the `pole_angle`, in radians, with which a pole leaves the knee where it is.

        Args:
            pole: (3,): the pole, in model space.
            start: The single pose whose knee is to stay. Default: rest.
        """
        hip, knee, end = self._hip_knee_and_end(_batch.start_pose(self._chain.skeleton, start))
        point = arrays.finite("pole", pole, (3,))
        axis = (end - hip) / max(float(np.linalg.norm(end - hip)), 1e-300)
        pole_normal_model, knee_normal_model = (
            np.cross(axis, point - hip),
            np.cross(axis, knee - hip),
        )
        if np.linalg.norm(knee_normal_model) <= 1e-5 * np.linalg.norm(knee - hip):
            return 0.0
        sine = np.cross(pole_normal_model, knee_normal_model) @ axis
        return float(np.arctan2(sine, pole_normal_model @ knee_normal_model))

    def _hip_knee_and_end(self, pose: Pose | None) -> arrays.Doubles:
        matrices = self._chain.skeleton.joint_matrices(pose)
        if matrices.ndim != 3:
            raise InputError("start must be a single pose here")
        end = matrices[self._chain.joints[0], :3] @ [*self._chain.effectors["offset"][0], 1]
        return np.vstack([matrices[list(self._joints), :3, 3], end])

    def _run(
        self,
        positions: ArrayLike,
        start: Pose | None,
        poles: ArrayLike | None,
        pole_angle: float,
        *,
        is_motion: bool,
    ) -> Result:
        given = _batch.points("positions", positions), None, _batch.points("poles", poles)
        batch, result = _batch.prepare(self._chain.skeleton, 1, start, given, is_motion=is_motion)
        angle = arrays.number("pole_angle", pole_angle, -2 * np.pi, 2 * np.pi)
        _core.solve_two_bone(self._chain.arrays, batch, (*self._joints, angle, *self._options))
        return result
