"""Inverse kinematics on any tree of joints."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import ByJoint, Joint, Skeleton
from osteo.ik import _batch
from osteo.ik._batch import Result
from osteo.ik._chain import Chain, Effector, Limit, as_effector, lineage

# A free root slides stiffly, so that the limbs reach out before the body is dragged along.
_ROOT_STIFFNESS = 0.98
_MAX_ITERATIONS = {"jacobian": 200, "ccd": 10000}


class Solver:
    """Turns and slides joints until effectors meet their goals. No state is kept between calls.

    Args:
        skeleton: At rest.
        effectors: Each a joint, meaning its tail, or an `Effector`.
        method: "jacobian" is damped least squares: fast, and it spreads a move over the chain.
            "ccd" is cyclic coordinate descent, which favours the joints near the effector.
        root: The highest joint that may move. Default: all up to the skeleton's root.
        free_root: Whether the root joint may also slide, so that the whole body can be pulled.
        limits: By joint, how far it may turn. Default: freely.
        slides: By joint, how far it may move along its own axes: prismatic joints.
        stiffness: By joint, from 0 to 1, for all axes or for each. An axis at 1 does not turn.
        preferred: By joint, the angles of swing x, twist y and swing z that the solver starts from
            when the start pose does not meet the goals. They decide which way a knee bends.
        tolerance: The distance within which a goal is reached, as a fraction of the length of its
            effector's chain.
        angle_tolerance: The angle within which a goal orientation is reached, in radians.
        max_iterations: The limit for each descent. Default: 200 steps, or 10,000 sweeps of CCD.
        restarts: How many random poses `solve` may restart from before it gives up.

    Raises:
        InputError: A joint is unknown, an effector is not below `root`, or a value is out of range.
    """

    __module__ = "osteo.ik"

    def __init__(
        self,
        skeleton: Skeleton,
        effectors: Sequence[Joint | Effector] | Joint | Effector,
        *,
        method: Literal["jacobian", "ccd"] = "jacobian",
        root: Joint | None = None,
        free_root: bool = False,
        limits: Mapping[Any, Limit] | None = None,
        slides: Mapping[Any, Limit] | None = None,
        stiffness: ByJoint | None = None,
        preferred: ByJoint | None = None,
        tolerance: float = 1e-5,
        angle_tolerance: float = 1e-4,
        max_iterations: int | None = None,
        restarts: int = 64,
    ) -> None:
        expect.instance("skeleton", skeleton, Skeleton)
        tips = [as_effector("effectors", one) for one in expect.one_or_more(effectors)]
        if not tips:
            raise InputError("effectors must name one joint or more")
        paths = [_path(skeleton, skeleton._index("effectors", tip.joint), root) for tip in tips]
        self._chain = Chain(skeleton, tips, (joint for path in paths for joint in path))
        self._chain.limit(limits)
        self._chain.stiffen(stiffness)
        self._chain.prefer(preferred)
        if expect.flag("free_root", free_root):
            self._chain.slide({path[-1]: Limit() for path in paths}, _ROOT_STIFFNESS)
        self._chain.slide(slides)

        default_iterations = _MAX_ITERATIONS[expect.one_of("method", method, _MAX_ITERATIONS)]
        self._options = (
            method == "ccd",
            expect.count_from(
                "max_iterations",
                default_iterations if max_iterations is None else max_iterations,
                1,
                100_000,
            ),
            expect.count_from("restarts", restarts, 0, 10_000),
            arrays.number("tolerance", tolerance, 0),
            arrays.number("angle_tolerance", angle_tolerance, 0),
        )

    def solve(
        self,
        positions: ArrayLike | None = None,
        orientations: ArrayLike | None = None,
        *,
        start: Pose | None = None,
        poles: ArrayLike | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Result:
        """Solves independent problems, on all threads. Their leading axes broadcast together.

        A start pose that meets its goals comes back unchanged. A goal out of reach is no error.

        Args:
            positions: (..., effectors, 3): the goal positions, in model space.
            orientations: (..., effectors, 4): the goal orientations, as quaternions in model space.
                Give these, or positions, or both.
            start: The pose to start from, which also poses the joints that do not move. Default:
                rest.
            poles: (..., 3): a point for the chain to bend towards, as far as the goal and the
                limits allow. Poles need a solver with one effector.
            progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
                Ctrl-C, cancels the call.

        Returns:
            The solved poses, with their errors and whether each reached its goal.

        Raises:
            InputError: An array has the wrong shape, or a number is not finite.
        """
        return self._run(positions, orientations, start, poles, progress, is_motion=False)

    def track(
        self,
        positions: ArrayLike | None = None,
        orientations: ArrayLike | None = None,
        *,
        start: Pose | None = None,
        poles: ArrayLike | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Result:
        """Solves the frames of one motion in order, and would rather miss a goal than jump.

        Args:
            positions: (frames, effectors, 3): the goal positions, in model space.
            orientations: (frames, effectors, 4): the goal orientations, as quaternions in model
                space. Give these, or positions, or both.
            start: One pose, or a pose for each frame, to be corrected. Default: rest.
            poles: (frames, 3): a point for the chain to bend towards, as far as the goal and the
                limits allow. Poles need a solver with one effector.
            progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
                Ctrl-C, cancels the call.

        Returns:
            The pose of each frame, with its errors and whether it lags behind its goals.

        Raises:
            InputError: An array has the wrong shape, or a number is not finite.
        """
        return self._run(positions, orientations, start, poles, progress, is_motion=True)

    def _run(
        self,
        positions: ArrayLike | None,
        orientations: ArrayLike | None,
        start: Pose | None,
        poles: ArrayLike | None,
        progress: Callable[[float], object] | None,
        *,
        is_motion: bool,
    ) -> Result:
        if positions is None and orientations is None:
            raise InputError("give positions, orientations or both")
        count = len(self._chain.joints)
        given = (
            _batch.goals("positions", positions, count, 3),
            _batch.goals("orientations", orientations, count, 4),
            _batch.points("poles", poles),
        )
        batch, result = _batch.prepare(
            self._chain.skeleton, count, start, given, is_motion=is_motion
        )
        _core.solve_ik(self._chain.arrays, batch, self._options, expect.listener(progress))
        return result


def _path(skeleton: Skeleton, joint: int, root: Joint | None) -> list[int]:
    """Returns the joints from `joint` up to `root`, or to the skeleton's root if that is None."""
    path = lineage(skeleton, joint)
    if root is None:
        return path
    if (top := skeleton._index("root", root)) not in path:
        raise InputError(
            f"the effector on {skeleton.names[joint]!r} is outside the chain, whose root is "
            f"{skeleton.names[top]!r}"
        )
    return path[: path.index(top) + 1]
