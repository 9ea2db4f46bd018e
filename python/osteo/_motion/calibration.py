"""Notices a calibration pose: one frame of T-pose that a converter has put before a motion."""

from __future__ import annotations

import numpy as np

from osteo._model.clip import Clip

_FRAMES = 8  # The first step is compared with this many that follow it.
# It must be this long, as a fraction of the skeleton's size, and this many times their longest.
_LEAST_JUMP, _CLEARLY = 0.1, 4.0
_LONGEST_FRAME = 1 / 20  # Keys that are further apart, in seconds, are an animator's.
_NEAR_REST = np.radians(35)  # No joint of a calibration pose is turned further from rest.


def starts_with_calibration(clip: Clip) -> bool:
    """Whether the body jumps from near its rest to its second key, unlike anything that follows."""
    times = clip.times[: _FRAMES + 2]
    if clip.skeleton is None or len(times) < _FRAMES + 2 or np.ptp(np.diff(times)) > 1e-3:
        return False
    poses, parents = clip.sample(times), clip.skeleton.parents
    # The first joints may turn the whole body to face another way.
    is_carried = (parents >= 0) & (parents[parents] >= 0)
    is_near_rest = np.abs(poses.rotations[0, is_carried, 0]) > np.cos(_NEAR_REST / 2)
    if times[1] - times[0] > _LONGEST_FRAME or not is_near_rest.all():
        return False
    heads = clip.skeleton.joint_matrices(poses)[..., :3, 3]
    steps = np.linalg.norm(np.diff(heads, axis=0), axis=-1).max(axis=1)
    size = np.ptp(heads[1], axis=0).max()
    return bool(steps[0] > max(_LEAST_JUMP * size, _CLEARLY * steps[1:].max()))
