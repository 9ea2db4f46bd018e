"""Finds the part of a clip that loops best."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.progress import SILENT, Progress, reporting
from osteo._base.report import Finding
from osteo._errors import InputError
from osteo._model.blocks import frame_blocks
from osteo._model.clip import Clip
from osteo._model.track import Track
from osteo._motion.clips import keys, seam
from osteo._motion.clips.timing import first_time, trim_clip
from osteo._motion.clips.travel import Travel

_SHORTEST, _LONGEST = 0.5, 10.0  # The default durations, in seconds.
_SEARCH_FPS = 61  # Faster clips are searched on every second or third key.
_LOOKAHEAD = 0.1  # A velocity counts as the distance that it covers in this many seconds.
_SHAPE_LENGTH = 0.1  # A shape's full value counts as this many leg lengths.
# The ends of a loop differ by at most this share of the spread of the poses between them, and by at
# most this many leg lengths.
_WORST_SHARE, _WIDEST_GAP = 0.8, 0.2
_CLOSED = 1e-3  # Ends that are this many leg lengths apart are the same pose.
_ROWS = 512


def loop_clip(
    clip: Clip,
    *,
    min_duration: float | None = None,
    max_duration: float | None = None,
    up: ArrayLike | None = None,
    progress: Callable[[float], object] | None = None,
) -> Clip:
    """Returns the part of a clip that loops best, changed to end in the pose that it starts in.

    Planted feet stay planted, and the travel over the floor is kept. A clip that is a loop already
    is returned whole. A calibration pose on the first frame is left out.

    Args:
        clip: The clip to search.
        min_duration: The shortest loop, in seconds. Default: 0.5, or half the clip if less.
        max_duration: The longest loop, in seconds. Default: 10, or twice `min_duration` if more.
        up: (3,): the floor's normal in model space. Default: as the body stands, or else +Y.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Raises:
        InputError: The clip has no loop in it.
    """
    with reporting(progress) as span:
        expect.instance("clip", clip, Clip)
        least = 0.0 if min_duration is None else arrays.number("min_duration", min_duration, 0)
        most = np.inf if max_duration is None else arrays.number("max_duration", max_duration, 1e-3)
        if most < least:
            raise InputError(f"max_duration, {most:.6g}, is less than min_duration, {least:.6g}")
        travel = None if clip.skeleton is None else Travel(clip, up)
        start, findings = first_time(clip)
        end = clip.duration
        if end - start < max(least, 1e-5):
            raise InputError(
                f"the clip {clip.name!r} has no loop: it lasts only {end - start:.3g} s"
            )

        ends = _features(clip, travel, np.array([start, end]))
        is_closed = end - start <= most and np.linalg.norm(ends[1] - ends[0]) < _CLOSED
        if not is_closed:
            least = min(_SHORTEST, most / 2, (end - start) / 2) if min_duration is None else least
            most = max(_LONGEST, 2 * least) if max_duration is None else most
            if found := _search(clip, travel, start, least, most, span.part(0, 0.9)):
                start, end = found
            elif end - start < most and (longer := _with_closing_frame(clip, travel, start)):
                clip, end = longer, longer.duration
            else:
                raise InputError(
                    f"the clip {clip.name!r} has no loop of {least:.3g} to {most:.3g} s: it never "
                    "comes back to a pose that it had, moving and facing the same way"
                )
        part = trim_clip(clip, start=start, end=end)
        message = f"{clip.name!r} loops from {start:.4g} to {end:.4g} s"
        findings.append(Finding(kind="loop_found", message=message, value=start))
        if is_closed:
            return keys.remade(part, part._tracks, part.shapes, findings)
        return seam.closed(part, travel, findings)


def _search(
    clip: Clip, travel: Travel | None, start: float, least: float, most: float, span: Progress
) -> tuple[float, float] | None:
    """Returns the two times whose poses and velocities are most alike, for the motion between."""
    times = clip.times[clip.times >= start]
    steps = np.diff(times)
    if np.ptp(steps) > 0.02 * steps.mean() or steps.mean() > 0.051:
        times = np.linspace(start, clip.duration, 2 + int((clip.duration - start) * 60))
    times = times[:: int(np.ceil(1 / (_SEARCH_FPS * (times[1] - times[0]))))]
    best = np.inf, 0, 0
    if len(times) > 2:
        step, features = times[1] - times[0], _features(clip, travel, times, span.part(0, 0.5))
        # The floor keeps a stretch of standing still from being the best loop of a lively clip.
        floor = 0.03 * np.sqrt(features[:: 1 + len(times) // 2000].var(axis=0).sum())
        lags = max(2, int(np.ceil(least / step - 1e-3))), int(min(most / step + 1e-3, len(times)))
        best = min(
            _best_pair(features, row, lags, step, floor)
            for row in span.part(0.5, 1).over(range(0, len(times), _ROWS))
        )
    return None if best[0] > _WORST_SHARE else (float(times[best[1]]), float(times[best[2]]))


def _with_closing_frame(clip: Clip, travel: Travel | None, start: float) -> Clip | None:
    """Returns the clip with one more frame, if it is a cycle that stops just short of its start."""
    times = clip.times[clip.times >= start]
    if len(times) < 6:
        return None
    rows = _features(clip, travel, times[[-2, -1, 0, 1, len(times) // 2]])
    before, gap, after, _ = np.linalg.norm(np.diff(rows, axis=0), axis=1)
    if gap > min(1.5 * max(before, after), 0.7 * np.linalg.norm(rows[4] - rows[2])):
        return None
    step = times[-1] - times[-2]

    def extended(track: Track, channel: str) -> Track:
        values = keys.sampled(track, times, channel)
        # A translation carries on, since it may be the travel.
        last = 2 * values[-1] - values[-2] if channel == "translations" else values[0]
        return Track(np.r_[times, times[-1] + step], np.r_[values, [last]])

    return keys.mapped(clip, extended)


def _best_pair(
    features: NDArray[Any], row: int, lags: tuple[int, int], step: float, floor: float
) -> tuple[float, int, int]:
    """Returns the best score of a loop that starts in a block of frames, with its two frames."""
    before = min(row, 2)
    poses = features[row - before : row + _ROWS + lags[1] + 1].astype(float)
    states = np.hstack([poses, np.gradient(poses, axis=0) * (_LOOKAHEAD / step)])[before:]
    poses = poses[before:]
    lag = np.arange(len(poses)) - np.arange(len(poses[:_ROWS]))[:, None]
    gaps = np.sqrt(_squared_distances(states))

    # The variance between two frames is the mean square less the squared mean, by running sums.
    counts, squares = np.maximum(lag, 1), (poses**2).sum(axis=1)
    squares = np.cumsum(squares) - squares
    variances = (squares - squares[:_ROWS, None]) / counts
    variances -= _squared_distances(np.cumsum(poses, axis=0) - poses) / counts**2
    scores = (gaps + floor + 1e-6) / np.sqrt(np.maximum(variances, 1e-18))
    scores[(lag < lags[0]) | (lag > lags[1]) | (gaps > _WIDEST_GAP)] = np.inf
    # Of loops that are about as good, the shortest is taken.
    first, last = np.unravel_index((scores * (1 + 0.02 * step * counts)).argmin(), scores.shape)
    return float(scores[first, last]), row + int(first), row + int(last)


def _squared_distances(rows: Doubles) -> Doubles:
    """Returns the squared distance from each of the first `_ROWS` rows to every row."""
    squares = (rows**2).sum(axis=1)
    distances: Doubles = np.maximum(squares[:_ROWS, None] + squares - 2 * rows[:_ROWS] @ rows.T, 0)
    return distances


def _features(
    clip: Clip, travel: Travel | None, times: Doubles, span: Progress = SILENT
) -> NDArray[Any]:
    """Returns a row for each time, such that distances are root mean squares in leg lengths.

    A row has the shapes' values, and the tails of the bones as seen from below the hips. A leg
    counts as half of the skeleton's size at least.
    """
    values = list(clip.sample_shapes(times).values())
    shapes = np.reshape(values, (-1, len(times))).T * _SHAPE_LENGTH / np.sqrt(len(values) or 1)
    if travel is None:
        return np.asarray(shapes)
    skeleton, figure = travel.skeleton, travel.figure
    # Fingers and faces have many joints, which would outweigh the legs.
    main = (
        [j for limb in figure.limbs for j in (*limb.joints, limb.last)] + figure.spine + figure.neck
    )
    weights = np.where(travel.body, 0.05 if main else 1, 0.0)
    weights[main] = 1
    joints, length = np.flatnonzero(weights), max(travel.length, keys.size_of(skeleton) / 2)
    factors = np.sqrt(weights[joints] / weights.sum())[:, None] / length
    tails = np.column_stack([skeleton.tails, np.ones(len(skeleton))])[..., None]
    tails = np.linalg.pinv(skeleton.joint_matrices()) @ tails
    rows = np.empty((len(times), 3 * len(joints) + len(values)), np.float32)
    for block in span.over(frame_blocks(len(times), len(skeleton))):
        matrices = skeleton.joint_matrices(clip.sample(times[block]))
        points = (matrices @ tails)[..., :3, 0][:, joints] - travel.position(matrices)[:, None]
        rows[block] = np.hstack([(points * factors).reshape(len(points), -1), shapes[block]])
    return rows
