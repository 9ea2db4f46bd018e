"""Trimming and resampling."""

from __future__ import annotations

import numpy as np

from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._errors import InputError
from osteo._model.clip import Clip, linear_times
from osteo._model.track import Track, frame_times
from osteo._motion.calibration import starts_with_calibration
from osteo._motion.clips import keys


def trim_clip(clip: Clip, *, start: float | None = None, end: float | None = None) -> Clip:
    """Returns the part of a clip between two times, moved to begin at time 0.

    Args:
        clip: The clip to cut.
        start: In seconds. Default: the first key, or the second if the first is a calibration pose.
        end: In seconds. Default, and at most: the last key.

    Raises:
        InputError: The range is empty.
    """
    expect.instance("clip", clip, Clip)
    first, findings = first_time(clip) if start is None else (arrays.number("start", start, 0), [])
    last = clip.duration if end is None else arrays.number("end", end, 0)
    if min(last, clip.duration) - first < 1e-6 and (start, end) != (None, None):
        raise InputError(
            f"the range from {first:.6g} to {last:.6g} s is empty; "
            f"the clip {clip.name!r} runs from {clip.times[0]:.6g} to {clip.duration:.6g} s"
        )
    last = min(last, clip.duration)
    return keys.mapped(clip, lambda track, channel: _cut(track, channel, first, last), findings)


def resample_clip(clip: Clip, *, fps: float) -> Clip:
    """Returns the clip with evenly spaced keys, at the same speed and of the same duration.

    The last key is at the clip's end, even if that is not a whole frame, so a loop stays a loop.

    Args:
        clip: The clip to resample. Its keys become linear, except in tracks of steps.
        fps: Keys per second.
    """
    expect.instance("clip", clip, Clip)
    times = frame_times(clip.times[0], clip.duration, arrays.number("fps", fps, 1e-3, 1e4))
    if len(times) > 2 and times[-1] - times[-2] < 0.05 * (times[1] - times[0]):
        times = np.delete(times, -2)  # Rounding in a file's frame time must not add a frame.

    def resampled(track: Track, channel: str) -> Track:
        is_constant = not np.ptp(track.values, axis=0).any() and not np.any(track._slopes)
        return _keyed_at(track, channel, np.unique(times[[0, -1]]) if is_constant else times, 0)

    return keys.mapped(clip, resampled)


def first_time(clip: Clip) -> tuple[float, list[Finding]]:
    """Returns the time at which the motion begins, with a note if a calibration pose is before."""
    if not starts_with_calibration(clip):
        return float(clip.times[0]), []
    message = f"the first frame of {clip.name!r} is a calibration pose, and was left out"
    return float(clip.times[1]), [Finding(kind="calibration_pose", message=message)]


def _cut(track: Track, channel: str, start: float, end: float) -> Track:
    own = track.times if track.interpolation == "step" else linear_times(track)
    # A key within rounding of an end would be merged with it in a file.
    margin = 2e-6 + 4e-7 * end
    inside = own[(own > start + margin) & (own < end - margin)]
    return _keyed_at(track, channel, np.unique(np.r_[start, inside, end]), start)


def _keyed_at(track: Track, channel: str, times: Doubles, origin: float) -> Track:
    if track.interpolation != "step":
        return Track(times - origin, keys.sampled(track, times, channel))
    # A step that rounding has put just after a key belongs to that key.
    values = keys.sampled(track, times + 2e-6 + 4e-7 * np.abs(times), channel)
    return Track(times - origin, values, interpolation="step")
