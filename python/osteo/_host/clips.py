"""Key reduction on a host's own curves, and what else a host needs of the clip tools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from osteo._base.arrays import Bools, Doubles
from osteo._model.clip import Clip
from osteo._model.skeleton import Skeleton
from osteo._motion.clips import reduce
from osteo._motion.clips.timing import first_time


class Curve(NamedTuple):
    """One component of a joint's transform, which the host interpolates linearly by itself."""

    joint: str
    is_location: bool
    is_quaternion: bool
    values: Doubles  # By frame.


def reduce_curves(
    skeleton: Skeleton,
    curves: Sequence[Curve],
    wanted: Doubles,
    play: Callable[[list[Bools]], Doubles],
    error: float,
) -> tuple[list[Bools], float]:
    """Returns a mask of the frames to keep for each curve, and the error that those leave.

    `play` is given such masks, and returns the (frames, joints, 4, 4) matrices that the host then
    shows, with its constraints. Those of the deforming joints stay within `error` of `wanted`.
    """
    reach, frames = reduce.reaches(skeleton), np.arange(len(wanted), dtype=float)
    judged = skeleton.deform if skeleton.deform.any() else ~skeleton.deform
    points = reduce.probes(skeleton)[judged]
    ranks = []
    for curve in curves:
        # A quaternion's components change by half of the angle.
        lever = reach[skeleton.index(curve.joint)] * (1 + curve.is_quaternion)
        ranks.append(reduce.rank_keys(frames, curve.values) * (1 if curve.is_location else lever))

    def measure(tolerance: float) -> float:
        shown = play([own > tolerance for own in ranks])
        return reduce.largest_distance(points, wanted[:, judged], shown[:, judged])

    tolerance, reached = reduce.best_tolerance(measure, error)
    return [own > tolerance for own in ranks], reached


def start_of(result: Clip) -> float:
    """Returns the time in its source at which the result of a clip tool begins."""
    loop = result.report.find("loop_found")
    return (loop.value or 0.0) if loop else 0.0


def has_calibration(clip: Clip) -> bool:
    return bool(first_time(clip)[1])


def scaled_joints(clip: Clip) -> list[int]:
    """Returns the joints whose scales are away from 1 at any key."""
    return [j for j, track in clip.scales.items() if np.abs(track.values - 1).max() > 1e-4]
