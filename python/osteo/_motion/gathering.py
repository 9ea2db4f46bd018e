"""Gathers blocks of poses into a clip, so that memory grows only with the result."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from osteo._base.arrays import Doubles
from osteo._model.clip import CHANNELS, REST, Clip, continuous
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.track import Track

_ROUNDING = 1e-12  # A channel that stays this near to a value has that value.


def gather(
    skeleton: Skeleton, times: Doubles, poses: Iterable[tuple[slice, Pose]], name: str
) -> Clip:
    """Does as `Clip.from_poses` for blocks of poses, but only for the channels that leave rest."""
    columns: dict[str, dict[int, Doubles]] = {channel: {} for channel in CHANNELS}
    for frames, pose in poses:
        for channel, kept in columns.items():
            values = getattr(pose, channel)
            gaps = np.maximum(
                values.max(axis=0) - REST[channel], REST[channel] - values.min(axis=0)
            )
            for joint in np.flatnonzero(gaps.max(axis=1) > _ROUNDING).tolist():
                if joint not in kept:
                    kept[joint] = np.tile(np.array(REST[channel], float), (len(times), 1))
                kept[joint][frames] = values[:, joint]
    tracks: dict[str, dict[int, Track]] = {channel: {} for channel in CHANNELS}
    for channel, kept in columns.items():
        for joint in sorted(kept):
            values = continuous(kept.pop(joint)) if channel == "rotations" else kept.pop(joint)
            keys = (
                slice(None)
                if np.ptp(values) and np.abs(values - values[0]).max() > _ROUNDING
                else sorted({0, len(times) - 1})
            )
            tracks[channel][joint] = Track(times[keys], values[keys])
    if not any(len(track.times) == len(times) for own in tracks.values() for track in own.values()):
        # A clip that holds one pose needs one whole track to keep its times.
        first = tracks["rotations"].get(0)
        tracks["rotations"][0] = Track(
            times, np.tile(first.values[0] if first else REST["rotations"], (len(times), 1))
        )
    rotations, translations, scales = (tracks[channel] for channel in REST)
    return Clip(skeleton, name=name, rotations=rotations, translations=translations, scales=scales)
