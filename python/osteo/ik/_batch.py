"""The goals of one call, and its results."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo._base import arrays, expect
from osteo._base.arrays import Bools, Doubles, Indices
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton

if TYPE_CHECKING:
    from osteo._core import BatchArrays


@dataclass(frozen=True, eq=False)
class Result:
    """An IK solver's solution of each problem or frame. The leading axes are those of the goals.

    Attributes:
        pose: The whole skeleton's pose, within the limits. If a goal is not reached, this is the
            nearest pose that was found.
        reached: (...): whether every goal that has weight is met within the tolerance.
        error: (..., effectors): the distance from each goal position, in model units; 0 if no
            position was given.
        angle_error: (..., effectors): the angle from each goal orientation, in radians; 0 if no
            orientation was given. For `LookAt`, the angle by which the gaze misses.
        iterations: (...): the count of steps or sweeps, restarts included.
        singular: (...): whether the pole lies along the limb, and so gives no direction.
        lagging: (...): whether `track` fell behind its goal or its pole, so as not to jump.
    """

    __module__ = "osteo.ik"

    pose: Pose
    reached: Bools
    error: Doubles
    angle_error: Doubles
    iterations: Indices
    singular: Bools
    lagging: Bools


def start_pose(skeleton: Skeleton, start: Pose | None) -> Pose:
    pose = skeleton.pose() if start is None else expect.instance("start", start, Pose)
    if (count := pose.rotations.shape[-2]) != len(skeleton):
        raise InputError(f"start is for {count} joints, but the skeleton has {len(skeleton)}")
    return pose


def goals(name: str, value: ArrayLike | None, effectors: int, width: int) -> Doubles | None:
    """Checks goals as (..., effectors, width). One goal for one effector may be a plain vector."""
    if value is None:
        return None
    array = arrays.doubles(name, value, (..., width))
    return arrays.doubles(name, array[None] if array.ndim == 1 else array, (..., effectors, width))


def points(name: str, value: ArrayLike | None) -> Doubles | None:
    """Checks (..., 3) points, one for each problem, and returns them as (..., 1, 3)."""
    return None if value is None else arrays.doubles(name, value, (..., 3))[..., None, :]


def prepare(
    skeleton: Skeleton,
    effectors: int,
    start: Pose | None,
    given: tuple[Doubles | None, Doubles | None, Doubles | None],
    *,
    is_motion: bool,
) -> tuple[BatchArrays, Result]:
    """Broadcasts `given`, the positions, orientations and poles, with the start pose.

    Returns the core's arrays, and a result that shares their memory, for the core to fill in.
    """
    pose = start_pose(skeleton, start)
    shapes = [array.shape[:-2] for array in (*given, pose.rotations) if array is not None]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(
            f"the goals and start are for different counts of problems: {shapes}"
        ) from None
    if is_motion and len(shape) != 1:
        raise InputError(f"track needs one leading axis, for the frames, not {shape}")

    result = Result(
        Pose(
            np.broadcast_to(pose.rotations, (*shape, len(skeleton), 4)),
            pose.translations,
            pose.scales,
        ),
        np.zeros(shape, bool),
        np.zeros((*shape, effectors)),
        np.zeros((*shape, effectors)),
        np.zeros(shape, np.int32),
        np.zeros(shape, bool),
        np.zeros(shape, bool),
    )

    def flat(array: NDArray[Any]) -> NDArray[Any]:
        return array.reshape(math.prod(shape), *array.shape[len(shape) :])

    spread = [a if a is None else np.broadcast_to(a, (*shape, *a.shape[-2:])) for a in given]
    inputs = tuple(a if a is None else flat(np.ascontiguousarray(a)) for a in spread)
    outputs = (
        result.reached,
        result.error,
        result.angle_error,
        result.iterations,
        result.singular,
        result.lagging,
    )
    return (
        is_motion,
        inputs,
        tuple(map(flat, result.pose._parts)),
        tuple(map(flat, outputs)),
    ), result
