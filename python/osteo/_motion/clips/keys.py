"""What the clip tools share: the times to work at, and building the result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from osteo._base import expect
from osteo._base.arrays import Bools, Doubles
from osteo._base.progress import SILENT, Progress
from osteo._base.report import Finding, Report
from osteo._errors import InputError
from osteo._model.blocks import frame_blocks
from osteo._model.clip import CHANNELS, REST, Clip, continuous
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.track import Track, frame_times, merged_times, sample_together

Tracks: TypeAlias = dict[str, dict[int, Track]]  # By channel and then by joint.

_LONGEST_STEP, _FPS = 0.051, 60  # Keys that are further apart than this are filled in at this rate.


def skeleton_of(clip: Clip) -> Skeleton:
    if (skeleton := expect.instance("clip", clip, Clip).skeleton) is None:
        raise InputError(f"the clip {clip.name!r} moves no joint")
    return skeleton


def size_of(skeleton: Skeleton) -> float:
    return float(np.ptp(np.vstack([skeleton.heads, skeleton.tails]), axis=0).max()) or 1.0


def dense_times(clip: Clip) -> Doubles:
    """Returns the times of the clip's keys, and more wherever those are sparse or curved."""
    times = clip._baking_times()
    if not (is_sparse := np.diff(times) > _LONGEST_STEP).any():
        return times
    frames = frame_times(times[0], times[-1], _FPS)[:-1]
    return merged_times(times, frames[is_sparse[np.searchsorted(times, frames, "right") - 1]])


def is_moving(track: Track) -> bool:
    return bool(np.ptp(track.values, axis=0).max() > 1e-6 * max(1, np.abs(track.values).max()))


def moving_joints(clip: Clip) -> Bools:
    """Returns, by joint, whether any of its own tracks changes."""
    moving = np.zeros(len(skeleton_of(clip)), bool)
    for table in clip._tracks.values():
        moving[[joint for joint, track in table.items() if is_moving(track)]] = True
    return moving


def sampled(track: Track, times: Doubles, channel: str) -> Doubles:
    """Samples a track as a clip does, which differs from `Track.sample` for rotations."""
    from_clip = [(track, channel == "rotations", 0)]
    values = sample_together(from_clip, times, np.empty(track.values[0].size))
    return values.reshape(len(times), *track.values.shape[1:])


def rekeyed(
    clip: Clip,
    times: Doubles,
    joints: Iterable[int],
    poses: Callable[[slice], Pose],
    span: Progress = SILENT,
) -> Tracks:
    """Returns the clip's tracks, with new linear ones for `joints`.

    `poses` gives the poses for a block of `times`. A channel that stays at rest gets no track.
    """
    skeleton = skeleton_of(clip)
    parts: dict[tuple[str, int], list[Doubles]] = {(c, j): [] for j in joints for c in CHANNELS}
    noise = {"rotations": 1e-12, "translations": 1e-9 * size_of(skeleton), "scales": 1e-9}
    for block in span.over(frame_blocks(len(times), len(skeleton))):
        pose = poses(block)
        for (channel, joint), own in parts.items():
            values = getattr(pose, channel)[:, joint]
            is_constant = np.abs(values - values[0]).max() <= noise[channel]
            own.append(
                np.broadcast_to(values[0].copy(), values.shape) if is_constant else values.copy()
            )
    tracks = {channel: dict(table) for channel, table in clip._tracks.items()}
    for channel, joint in list(parts):
        values = np.concatenate(parts.pop((channel, joint)))
        values = continuous(values) if channel == "rotations" else values
        tracks[channel].pop(joint, None)
        if np.ptp(values, axis=0).max() > noise[channel]:
            tracks[channel][joint] = Track(times, values)
        elif np.abs(values[0] - REST[channel]).max() > noise[channel]:
            ends = sorted({0, len(times) - 1})
            tracks[channel][joint] = Track(times[ends], values[ends])
    if not any(t.times[-1] >= times[-1] for table in tracks.values() for t in table.values()):
        # One track must reach the end, for the clip to keep its duration.
        held = tracks["rotations"].get(0) or Track([0], [REST["rotations"]])
        tracks["rotations"][0] = Track(times, sampled(held, times, "rotations"))
    return tracks


def remade(
    clip: Clip, tracks: Tracks, shapes: Mapping[str, Track], findings: Sequence[Finding] = ()
) -> Clip:
    """Returns a clip with the skeleton and the name of `clip`."""
    result = Clip(clip.skeleton, shapes=shapes, name=clip.name, **tracks)
    result._report = Report(tuple(sorted(findings, key=lambda one: one.severity == "note")))
    return result


def mapped(
    clip: Clip, change: Callable[[Track, str], Track], findings: Sequence[Finding] = ()
) -> Clip:
    """Returns the clip with each track changed. The channel of a shape's track is "shapes"."""
    tracks = {
        channel: {joint: change(track, channel) for joint, track in table.items()}
        for channel, table in clip._tracks.items()
    }
    shapes = {name: change(track, "shapes") for name, track in clip.shapes.items()}
    return remade(clip, tracks, shapes, findings)
