"""Notices a calibration pose: one frame of T-pose that a converter has put before a motion."""

from __future__ import annotations

import numpy as np

from osteo._model.clip import Clip

_FRAMES = 8  # The first step is compared with this many that follow it.
# It must be this long, as a fraction of the skeleton's size, and this many times their longest.
_LEAST_JUMP, _CLEARLY = 0.1, 4.0


def starts_with_calibration(clip: Clip) -> bool:
    """Whether the body jumps from its first key to its second, unlike anything that follows."""
    times = clip.times[: _FRAMES + 2]
    if clip.skeleton is None or len(times) < _FRAMES + 2 or np.ptp(np.diff(times)) > 1e-3:
        return False
    heads = clip.skeleton.joint_matrices(clip.sample(times))[..., :3, 3]
    steps = np.linalg.norm(np.diff(heads, axis=0), axis=-1).max(axis=1)
    size = np.ptp(heads[1], axis=0).max()
    return bool(steps[0] > max(_LEAST_JUMP * size, _CLEARLY * steps[1:].max()))
