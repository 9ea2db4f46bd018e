"""Detects foot contacts: the frames of a motion in which an ankle or a toe is low and still."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from osteo._base.arrays import Bools, Doubles
from osteo._motion.floor import clearances
from osteo._motion.matched_body import END, TIP, TOP, MatchedBody

# Lengths are in leg lengths, and speeds in leg lengths per second. A run of frames in which a foot
# drifts too far is a drag, and is searched again with the next lower speed threshold.
_CONTACT_HEIGHT, _SPEED_THRESHOLDS, _MOST_DRIFT = 0.15, (0.5, 0.35, 0.25, 0.15, 0.08), 0.12
_ON_THE_FLOOR, _TREADMILL_SPEED = 0.04, 0.4
_SPEED_WINDOW_SECONDS, _LEAST_CONTACT_SECONDS, _LEAST_REST_SECONDS = 0.04, 0.05, 0.2


@dataclass(frozen=True)
class FootContacts:
    """The foot contacts of a motion. Each list is by leg.

    Attributes:
        ankles: The runs of frames in which the ankle, or the paw, is planted.
        toes: The same for the toes, on a foot that has any.
        heights: (frames, legs): how far each ankle is above its place on the floor, in leg lengths.
        in_place: Whether the body walks on the spot.
    """

    ankles: list[list[slice]]
    toes: list[list[slice]]
    heights: Doubles
    in_place: bool

    def is_grounded(self, leg: int, run: slice) -> bool:
        return bool(np.median(np.abs(self.heights[run, leg])) < _ON_THE_FLOOR)


def find_contacts(
    body: MatchedBody, points: Doubles, times: Doubles, up: Doubles, floor: float
) -> FootContacts:
    """Finds the contacts, given the body's `points` in each frame and the height of its floor."""
    legs = points[:, body.legs].swapaxes(0, 1) / body.leg_length
    ankles = legs[:, :, body.contact]
    heights = ankles @ up - (floor + clearances(body)[:, None]) / body.leg_length
    lowest = heights.min(axis=0)
    level = float(np.quantile(lowest, 0.1))

    # On a treadmill, the lower foot keeps moving though the body goes nowhere.
    speeds = np.array([_speed(ankle, times) for ankle in ankles])
    lower = np.take_along_axis(speeds, heights.argmin(axis=0)[None], 0)[0]
    treadmill_speed = float(np.quantile(lower[lowest < level + _ON_THE_FLOOR], 0.25))
    travel = np.linalg.norm(np.cross(np.ptp(legs[:2, :, TOP].mean(axis=0), axis=0), up))
    in_place = treadmill_speed > _TREADMILL_SPEED and travel < 0.3 * treadmill_speed * np.ptp(times)

    def planted(own: Doubles, above: Doubles) -> list[list[slice]]:
        # A foot that is higher up, as on a stair or a rung, counts only if it is very still.
        is_low = above < np.quantile(above.min(axis=0), 0.1) + _CONTACT_HEIGHT
        return [
            []
            if in_place
            else list(_still_runs(path, low | _is_resting(path, times), times, _SPEED_THRESHOLDS))
            for path, low in zip(own, is_low, strict=True)
        ]

    has_toes = body.contact == END and (body.carriers[:2, TIP] != body.carriers[:2, END]).all()
    toes = planted(legs[:, :, TIP], legs[:, :, TIP] @ up) if has_toes else [[] for _ in body.legs]
    return FootContacts(planted(ankles, heights), toes, heights.T, bool(in_place))


def _is_resting(points: Doubles, times: Doubles) -> Bools:
    resting = np.zeros(len(times), bool)
    for run in runs(_speed(points, times) < _SPEED_THRESHOLDS[-1]):
        resting[run] = times[run.stop - 1] - times[run.start] >= _LEAST_REST_SECONDS
    return resting


def runs(flags: Bools) -> list[slice]:
    """Returns a slice for each run of consecutive true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _speed(points: Doubles, times: Doubles) -> Doubles:
    """Returns each frame's speed: the lesser of the backward and the forward difference.

    Taking the lesser lets the first and last frames of a contact count as still.
    """
    stride = max(round(_SPEED_WINDOW_SECONDS / np.diff(times).mean()), 1) if len(times) > 1 else 1
    if len(times) <= stride:
        return np.zeros(len(times))
    differences = np.linalg.norm(points[stride:] - points[:-stride], axis=1) / (
        times[stride:] - times[:-stride]
    )
    both = np.minimum(
        *(np.pad(differences, pad, constant_values=np.inf) for pad in ((stride, 0), (0, stride)))
    )
    speeds: Doubles = np.where(np.isfinite(both), both, differences.max())
    return speeds


def _still_runs(
    points: Doubles, low: Bools, times: Doubles, speeds: tuple[float, ...]
) -> Iterator[slice]:
    """Yields the runs of frames in which a point is `low`, slow, and does not drift."""
    for run in runs(low & (_speed(points, times) < speeds[0])):
        if times[run][-1] - times[run][0] < _LEAST_CONTACT_SECONDS - 1e-6:
            continue
        if np.linalg.norm(np.ptp(points[run], axis=0)) <= _MOST_DRIFT:
            yield run
        elif speeds[1:]:
            within = np.zeros_like(low)
            within[run] = True
            yield from _still_runs(points, within, times, speeds[1:])
