"""Drops keys, within an error that is measured in model space."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from osteo import _core
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.progress import Progress, reporting
from osteo._base.report import Finding
from osteo._model.blocks import frame_blocks
from osteo._model.clip import Clip
from osteo._model.skeleton import Skeleton, parents_first
from osteo._model.track import Track
from osteo._motion.clips import keys

_THICKNESS = 0.03  # How far the skin is taken to be from a bone, in skeleton sizes.
_MARGIN = (
    0.97  # This share of the error is spent. The rest is for the times between those measured.
)
_TRIALS, _NEAR_ENOUGH = 6, 0.85


def reduce_clip(
    clip: Clip,
    *,
    max_error: float,
    max_shape_error: float = 0.001,
    progress: Callable[[float], object] | None = None,
) -> Clip:
    """Returns the clip with fewer keys, and no bone further than `max_error` from where it was.

    The error is measured through the hierarchy, at each bone's head and tail and at points beside
    it, which show a twist. Curved tracks are left as they are; `resample_clip` makes them linear.

    Args:
        clip: The clip to reduce.
        max_error: The largest distance allowed, in model space.
        max_shape_error: The largest change allowed in the value of a blend shape.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.
    """
    with reporting(progress) as span:
        expect.instance("clip", clip, Clip)
        max_error = arrays.number("max_error", max_error, 0)
        max_shape_error = arrays.number("max_shape_error", max_shape_error, 0)
        shapes = {
            name: _thinned(track, _track_ranks(track, "shapes"), max_shape_error)
            for name, track in clip.shapes.items()
        }
        tracks, reached = _reduced_joints(clip, max_error, span) if clip.skeleton else ({}, 0.0)
        before, after = (
            sum(len(track.times) for track in one._all_tracks())
            for one in (clip, keys.remade(clip, tracks, shapes))
        )
        message = (
            f"{clip.name!r} keeps {after:,} of {before:,} keys, with an error of {reached:.3g}"
        )
        finding = Finding(kind="reduced_keys", message=message, value=reached)
        return keys.remade(clip, tracks, shapes, [finding])


def rank_keys(times: Doubles, values: Doubles, *, is_rotation: bool = False) -> Doubles:
    """Returns, for each linear key, the tolerance at and above which it can be dropped."""
    rows, ranks = (
        arrays.contiguous(values.reshape(len(times), -1), np.float64),
        np.empty(len(times)),
    )
    _core.rank_keys(arrays.contiguous(times, np.float64), rows, rows.shape[1], is_rotation, ranks)
    return ranks


def reaches(skeleton: Skeleton) -> Doubles:
    """Returns, by joint, the length of the longest chain of bones from it, with their skin."""
    heads, parents = skeleton.heads, skeleton.parents
    reach: Doubles = np.linalg.norm(skeleton.tails - heads, axis=1)
    for joint in reversed(parents_first(parents.tolist())):
        if (parent := parents[joint]) >= 0:
            through = reach[joint] + np.linalg.norm(heads[joint] - heads[parent])
            reach[parent] = max(reach[parent], through)
    return reach + _THICKNESS * keys.size_of(skeleton)


def probes(skeleton: Skeleton) -> Doubles:
    """Returns (joints, 4, 5) homogeneous points in each joint's frame, at which errors count."""
    beside = _THICKNESS * keys.size_of(skeleton) * np.eye(4, 3)
    points = np.ones((len(skeleton), 5, 4))
    points[:, :4, :3], points[:, 4, :3] = skeleton.heads[:, None] + beside, skeleton.tails
    local: Doubles = np.linalg.pinv(skeleton.joint_matrices()) @ points.swapaxes(1, 2)
    return local


def largest_distance(points: Doubles, first: Doubles, second: Doubles) -> float:
    """Returns how far the `probes` differ between two sets of (frames, joints, 4, 4) matrices."""
    moves = (first - second)[..., :3, :] @ points
    return float(np.sqrt(np.einsum("fjip,fjip->fjp", moves, moves).max()))


def best_tolerance(measure: Callable[[float], float], error: float) -> tuple[float, float]:
    """Returns the largest tolerance found whose `measure` is within `error`, and that measure.

    The errors of a chain's tracks partly cancel, so measuring allows far more than their sum would.
    If nothing passes, the tolerance is -1, which keeps every key.
    """
    best, tolerance, too_large = (-1.0, 0.0), error / 3, np.inf
    for trial in range(3 * _TRIALS):
        if (reached := measure(tolerance)) <= error:
            best = tolerance, reached
        else:
            too_large = tolerance
        if error == 0 or (best[0] >= 0 and (best[1] > _NEAR_ENOUGH * error or trial >= _TRIALS)):
            break
        tolerance *= min(max(0.93 * error / max(reached, 1e-300), 0.1), 2)
        if not best[0] < tolerance < too_large:
            tolerance = (best[0] + too_large) / 2
    return best


def _reduced_joints(clip: Clip, error: float, span: Progress) -> tuple[keys.Tracks, float]:
    skeleton = keys.skeleton_of(clip)
    reach, points = reaches(skeleton), probes(skeleton)
    # A lever turns the error of a track into about the distance that it causes.
    levers = {"rotations": reach, "translations": np.abs(skeleton.scales).max(1), "scales": reach}
    ranks = {
        channel: {j: _track_ranks(track, channel) * levers[channel][j] for j, track in own.items()}
        for channel, own in clip._tracks.items()
    }
    times = keys.dense_times(clip)
    times = np.sort(np.r_[times, (times[1:] + times[:-1]) / 2])

    def tracks_at(tolerance: float) -> keys.Tracks:
        return {
            channel: {j: _thinned(track, ranks[channel][j], tolerance) for j, track in own.items()}
            for channel, own in clip._tracks.items()
        }

    # The count of trials is not known beforehand, so each takes a third of what remains.
    trials = (span.part(1 - (2 / 3) ** n, 1 - (2 / 3) ** (n + 1)) for n in itertools.count())

    def measure(tolerance: float) -> float:
        pair = clip, keys.remade(clip, tracks_at(tolerance), {})
        return max(
            largest_distance(points, *(skeleton.joint_matrices(c.sample(times[b])) for c in pair))
            for b in next(trials).over(frame_blocks(len(times), len(skeleton)))
        )

    tolerance, reached = best_tolerance(measure, _MARGIN * error)
    return tracks_at(tolerance), reached


def _track_ranks(track: Track, channel: str) -> Doubles:
    """Ranks a track's keys. Of steps and curves, only keys that change nothing can be dropped."""
    if track.interpolation == "linear":
        return rank_keys(track.times, track.values, is_rotation=channel == "rotations")
    ranks = np.full(len(track.times), np.inf)
    repeats = np.abs(np.diff(track.values.reshape(len(ranks), -1), axis=0)).sum(axis=1) == 0
    if track.interpolation == "step" or (repeats.all() and not np.any(track._slopes)):
        ranks[1:-1][repeats[:-1]] = 0
    return ranks


def _thinned(track: Track, ranks: Doubles, tolerance: float) -> Track:
    if (kept := ranks > tolerance).all():
        return track
    if track.interpolation == "step":
        return Track(track.times[kept], track.values[kept], interpolation="step")
    return Track(track.times[kept], track.values[kept])
