"""Look-at IK, with the rotation shared among several joints."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core
from osteo._base import arrays, expect
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo.ik import _batch
from osteo.ik._batch import Result
from osteo.ik._chain import Chain, Effector, Limit, by_joint, lineage


class LookAt:
    """Turns spine, neck, head and eyes towards a point, without rolling the head.

    Each joint in `shares` with no other of them below it looks from its head. Those joints are the
    result's effectors, in the order given. The rotation that one joint's limit blocks is passed on
    to the other joints.

    Args:
        skeleton: At rest.
        shares: By joint, how much of the turn it takes: `{"neck": 1, "head": 2}`.
        forward: The direction in which the character looks at rest, in model space.
        up: The direction of the top of the character's head at rest, in model space.
        limits: By joint, how far it may turn. Default: freely.
        angle_tolerance: How far the gaze may miss and still count as reached, in radians.

    Raises:
        InputError: A joint is unknown, no share is positive, or `forward` is along `up`.
    """

    __module__ = "osteo.ik"

    def __init__(
        self,
        skeleton: Skeleton,
        shares: Mapping[Any, float],
        *,
        forward: ArrayLike,
        up: ArrayLike,
        limits: Mapping[Any, Limit] | None = None,
        angle_tolerance: float = 1e-4,
    ) -> None:
        entries = by_joint(expect.instance("skeleton", skeleton, Skeleton), "shares", shares)
        given = {joint: arrays.number(name, share, 0) for joint, name, share in entries}
        if not any(given.values()):
            raise InputError("shares must give some joint more than 0")
        above = {joint for below in given for joint in lineage(skeleton, below)[1:]}
        eyes = [Effector(joint, offset=(0, 0, 0)) for joint in given if joint not in above]
        self._chain = Chain(skeleton, eyes, (joint for joint, share in given.items() if share))
        self._chain.limit(limits)

        ahead, top = arrays.direction("forward", forward), arrays.direction("up", up)
        if np.linalg.norm(np.cross(ahead, top)) < 1e-3:
            raise InputError("forward and up must be different axes")
        table = np.zeros(len(skeleton))
        table[list(given)] = list(given.values())
        tolerance = arrays.number("angle_tolerance", angle_tolerance, 0)
        self._gaze = table, tuple(ahead), tuple(top), tolerance

    def solve(self, positions: ArrayLike, *, start: Pose | None = None) -> Result:
        """Looks at each point, as independent problems.

        Args:
            positions: (..., 3): the points to look at, in model space.
            start: The pose to start from, which also poses the joints that do not move. Default:
                rest.

        Returns:
            The solved poses, with their errors and whether each reached its goal.
        """
        return self._run(positions, start, is_motion=False)

    def track(self, positions: ArrayLike, *, start: Pose | None = None) -> Result:
        """Looks at a moving point. When the point passes behind, the head turns round gradually.

        Args:
            positions: (frames, 3): the point to look at in each frame, in model space.
            start: One pose, or a pose for each frame, to be corrected. Default: rest.

        Returns:
            The pose of each frame, with its errors and whether the gaze lags behind the point.
        """
        return self._run(positions, start, is_motion=True)

    def _run(self, positions: ArrayLike, start: Pose | None, *, is_motion: bool) -> Result:
        count = len(self._chain.joints)
        each = np.repeat(arrays.doubles("positions", positions, (..., 3))[..., None, :], count, -2)
        skeleton = self._chain.skeleton
        batch, result = _batch.prepare(
            skeleton, count, start, (each, None, None), is_motion=is_motion
        )
        _core.look_at(self._chain.arrays, batch, self._gaze)
        return result
